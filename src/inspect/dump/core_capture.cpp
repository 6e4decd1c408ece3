#include "inspect/dump/core_capture.h"

#include "base/processor.h"
#include "base/short_text.h"
#include "capture/diagnostics.h"
#include "formats/elf_core_writer.h"
#include "inspect/memory_watch.h"
#include "inspect/questions.h"
#include "inspect/runtime_facts.h"
#include "inspect/runtime_files.h"
#include "inspect/worker.h"
#include "profile/process_names.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/progress_line.h"
#include "support/text.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <fmt/format.h>

#include <random>
#include <ranges>

namespace clrscope::inspect {
namespace {

using formats::CoreContents;

constexpr Address kBlock = Address{1} << 20U;

struct Mapping : LiveMapping {
    bool has_own_pages = false;
    bool is_kept_out = false; // by the program's wish, or as a device's memory
};

std::vector<Mapping> read_mappings(const capture::Target& target) {
    constexpr size_t kLargestMap = size_t{1} << 30U;
    std::vector<Mapping> all;
    for (const std::string& line :
         split(read_file(target.proc_path("smaps"), kLargestMap).value_or(""), '\n')) {
        if (!line.empty() && std::isupper(static_cast<unsigned char>(line[0])) == 0) {
            all.push_back({parse_mapping(line).value_or(LiveMapping{{}, "----"})});
        } else if (!all.empty() && line.starts_with("VmFlags:")) {
            all.back().is_kept_out =
                contains(line, " dd") || contains(line, " io") || contains(line, " pf");
        } else if (!all.empty() && (line.starts_with("Anonymous:") || line.starts_with("Swap:"))) {
            all.back().has_own_pages |= !line.ends_with(" 0 kB");
        }
    }
    return all;
}

// Libraries and assemblies are kept whole, so that the core opens anywhere. A data file can be
// huge, and reading shared memory would make the pages that it lacks.
std::vector<Mapping> choose_mappings(std::vector<Mapping> all) {
    std::set<std::string> code;
    for (const Mapping& mapping : all) {
        if (mapping.access[2] == 'x' || without_deleted(mapping.path).ends_with(".dll")) {
            code.insert(mapping.path);
        }
    }
    std::erase_if(all, [&](const Mapping& mapping) {
        return mapping.access[0] != 'r' || (mapping.is_kept_out && mapping.path != "[vdso]") ||
               (mapping.is_file && !mapping.has_own_pages && !code.contains(mapping.path));
    });
    return all;
}

// The pages that may hold more than zeros, in pieces of at most a block.
std::vector<Range> touched_parts(Memory& page_map, const Mapping& mapping) {
    constexpr uint64_t kPresentOrSwapped = uint64_t{3} << 62U;
    std::vector<Range> parts;
    std::vector<uint64_t> entries;
    for (Address block = mapping.start; block < mapping.end; block += kBlock) {
        entries.resize(std::min(kBlock, mapping.end - block) / kPage);
        const bool is_whole = mapping.is_file || mapping.path == "[vdso]" ||
                              !page_map.read(block / kPage * sizeof(uint64_t), entries.data(),
                                             entries.size() * sizeof(uint64_t));
        for (size_t page = 0; page < entries.size(); ++page) {
            const Address at = block + page * kPage;
            if (!is_whole && (entries[page] & kPresentOrSwapped) == 0) {
                continue;
            }
            if (page == 0 || parts.empty() || parts.back().end != at) {
                parts.push_back({at, at});
            }
            parts.back().end += kPage;
        }
    }
    return parts;
}

// A process whose runtime cannot be read is worth a dump all the same.
bool is_collecting(const Image& image) {
    std::optional<HeapLayout> layout;
    Questions questions;
    questions.add(layout, read_heap_layout);
    try {
        questions.ask(image);
    } catch (const CannotDropPrivileges&) {
        return false;
    }
    return layout && !layout->is_walkable;
}

// A file in tmpfs is memory, and there is `memory` left before the kernel kills the process.
void check_room_for_core(const Fd& place, const std::string& name, uint64_t size, uint64_t memory,
                         std::string_view cure) {
    struct statfs disk{};
    fstatfs(place.get(), &disk);
    if (const uint64_t free = disk.f_bavail * static_cast<uint64_t>(disk.f_frsize);
        disk.f_blocks != 0 && size > free) {
        fail("cannot write {}: it takes {}, and {} are free there. {}", name, format_bytes(size),
             format_bytes(free), cure);
    }
    if (disk.f_type == TMPFS_MAGIC && size + kMemoryReserve > memory) {
        fail("cannot write {}: that folder is in memory, which the process shares. The core takes "
             "{}, and {} are left. {}",
             name, format_bytes(size), format_bytes(memory), cure);
    }
}

class CoreCopy {
public:
    CoreCopy(const capture::Target& target, const Image& image, const process::Cause& cause)
        : image_(&image) {
        contents_ = {image.main_thread,
                     fmt::format("{}", fmt::join(short_arguments(target), " ")),
                     read_file(target.proc_path("auxv")).value_or(""),
                     cause,
                     image.threads,
                     image.mappings,
                     {}};
        std::erase_if(contents_.mappings,
                      [](const auto& each) { return !each.path.starts_with('/'); });
        FileMemory page_map(open_regular_file(target.proc_path("pagemap")));
        for (const Mapping& mapping : choose_mappings(read_mappings(target))) {
            add(mapping, touched_parts(page_map, mapping));
        }
    }

    void write(const Fd& file, const std::string& name, const capture::MemoryRoom& room) const {
        // An earlier try may have written to it.
        if (ftruncate(file.get(), 0) != 0 || lseek(file.get(), 0, SEEK_SET) != 0) {
            fail("cannot write {}: {}. Name a file on another disk.", name, errno_text());
        }
        check_room_for_core(file, name, size_, room.shared(), "Name a file on another disk.");
        const std::vector<uint64_t> offsets = formats::write_core_outline(file, name, contents_);
        ProgressLine progress("copying the memory", pieces_.size());
        std::vector buffers(lane_count(), std::vector<uint8_t>(kBlock));
        in_parallel(pieces_.size(), [&](size_t index, size_t lane) {
            const auto& [range, segment] = pieces_[index];
            // A mapping may reach past the end of its file.
            Bytes bytes =
                Bytes(buffers[lane])
                    .first(image_->memory->read_some(
                        range.start, std::span(buffers[lane]).first(range.end - range.start)));
            for (uint64_t at = offsets[segment] + range.start - contents_.segments[segment].start;
                 !bytes.empty();) {
                const ssize_t done =
                    pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(at));
                if (done <= 0) {
                    fail("cannot write {}: {}. Name a file on another disk.", name, errno_text());
                }
                at += static_cast<uint64_t>(done);
                bytes = bytes.subspan(static_cast<size_t>(done));
            }
            progress.add(1);
        });
        image_->check_still_there();
    }

private:
    // A core has room for 79 characters.
    static std::vector<std::string> short_arguments(const capture::Target& target) {
        std::vector<std::string> words;
        for (const std::string& word : target.arguments | std::views::take(2)) {
            words.emplace_back(base_name(word));
        }
        return words;
    }

    void add(const Mapping& mapping, const std::vector<Range>& parts) {
        const bool is_stack =
            std::ranges::any_of(image_->threads, [&](const formats::ThreadRegisters& thread) {
                return stack_pointer(thread.registers) - mapping.start <
                       mapping.end - mapping.start;
            });
        const auto flag = [&](size_t place, uint32_t value) {
            return mapping.access[place] != '-' ? value : 0;
        };
        for (const Range& part : parts) {
            pieces_.emplace_back(part, contents_.segments.size());
            size_ += part.end - part.start;
        }
        // Holes take no room here, but they would in a copy, and most of a stack is one.
        contents_.segments.push_back({is_stack && !parts.empty() ? parts[0].start : mapping.start,
                                      mapping.end, flag(0, PF_R) | flag(1, PF_W) | flag(2, PF_X)});
    }

    const Image* image_;
    CoreContents contents_;
    std::vector<std::pair<Range, size_t>> pieces_; // with their segment
    uint64_t size_ = 0;
};

} // namespace

Captured capture_core(const LiveProcess& process, const process::Cause& cause, const Fd& file,
                      const std::string& name, Nanos latest) {
    Captured captured;
    const capture::MemoryRoom room(process.target());
    captured.pause = process.while_stopped([&](const Image& image, bool is_last) {
        if (monotonic_now() > latest) {
            fail("process {} had gone on before clrscope could stop it.", process.target().pid);
        }
        captured.during_collection = is_collecting(image);
        if (captured.during_collection && !is_last) {
            return false;
        }
        CoreCopy(process.target(), image, cause).write(file, name, room);
        return true;
    });
    return captured;
}

Fd core_from_runtime(const capture::Target& target) {
    constexpr Nanos kAnswerLimit = 3 * kSecond;
    constexpr Nanos kDumpLimit = 3600 * kSecond;
    const capture::SocketFolder folder(target);
    const std::string name =
        fmt::format("clrscope-{}-{:08x}.core", getpid(), std::random_device()());
    check_room_for_core(folder.fd(), "the runtime's dump to " + folder.own_path(""),
                        target.resident_size(), capture::MemoryRoom(target).left(),
                        "Run clrscope with CAP_SYS_PTRACE, with which it needs no such dump.");
    // A runtime that hangs would keep us waiting for all of the limit.
    const bool is_done =
        capture::ask_runtime_version(folder.connect_to_diagnostics(), kAnswerLimit) &&
        capture::ask_for_dump(folder.connect_to_diagnostics(), folder.own_path(name), kDumpLimit);
    Fd file(is_done ? openat(folder.fd().get(), name.c_str(),
                             O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
                    : -1);
    unlinkat(folder.fd().get(), name.c_str(), 0);
    return file;
}

} // namespace clrscope::inspect
