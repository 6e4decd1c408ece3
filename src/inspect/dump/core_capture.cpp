#include "inspect/dump/core_capture.h"

#include "base/processor.h"
#include "base/short_text.h"
#include "base/system.h"
#include "formats/elf_core_writer.h"
#include "inspect/memory_watch.h"
#include "inspect/minidump_image.h"
#include "os/parallel.h"
#include "os/worker.h"
#include "runtime/dac_search.h"
#include "runtime/facts.h"
#include "runtime/questions.h"
#include "support/error.h"
#include "support/progress_line.h"
#include "support/text.h"
#include "target/diagnostics.h"

#include <fmt/format.h>

#include <random>
#include <ranges>

namespace clrscope::inspect {
namespace {

using formats::CoreContents;
using os::Mapping;

constexpr Address kBlock = Address{1} << 20U;

// Libraries and assemblies are kept whole, so that the core opens anywhere. A data file can be
// huge, and reading shared memory would make the pages that it lacks. A single-file program unpacks
// its compressed assemblies into shared memory.
std::vector<Mapping> choose_mappings(Memory& memory, std::vector<Mapping> all) {
    const auto is_unpacked_assembly = [&](const Mapping& mapping) {
        return without_deleted(mapping.path) == "/dev/zero" &&
               mapping.resident == mapping.end - mapping.start &&
               clr::PeImage::open(memory, mapping.start, clr::PeImage::Layout::File);
    };
    std::set<std::string> code;
    for (const Mapping& mapping : all) {
        if (mapping.access[2] == 'x' || without_deleted(mapping.path).ends_with(".dll")) {
            code.insert(mapping.path);
        }
    }
    std::erase_if(all, [&](const Mapping& mapping) {
        return mapping.access[0] != 'r' ||
               ((mapping.is_kept_out_of_dumps || mapping.is_device) && mapping.path != "[vdso]") ||
               (mapping.is_file && !mapping.has_own_pages && !code.contains(mapping.path) &&
                !is_unpacked_assembly(mapping));
    });
    return all;
}

// The pages that may hold more than zeros, in pieces of at most a block.
std::vector<Range> touched_parts(os::PageMap& page_map, const Mapping& mapping) {
    std::vector<Range> parts;
    for (Address block = mapping.start; block < mapping.end; block += kBlock) {
        const size_t pages = std::min(kBlock, mapping.end - block) / kSmallestPage;
        const auto states = mapping.is_file || mapping.path == "[vdso]"
                                ? std::vector<os::PageState>()
                                : page_map.states(block, pages);
        for (size_t page = 0; page < pages; ++page) {
            const Address at = block + page * kSmallestPage;
            if (!states.empty() && states[page] == os::PageState::Untouched) {
                continue;
            }
            if (page == 0 || parts.empty() || parts.back().end != at) {
                parts.push_back({at, at});
            }
            parts.back().end += kSmallestPage;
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
        if (image.dac) {
            questions.ask(image);
        }
    } catch (const os::CannotDropPrivileges&) {
        return false;
    }
    return layout && !layout->is_walkable;
}

// A file in tmpfs is memory, and there is `memory` left before the kernel kills the process.
void check_room_for_core(const Fd& place, const std::string& name, uint64_t size, uint64_t memory,
                         std::string_view cure) {
    const os::DiskSpace disk = os::disk_space(place);
    if (disk.free && size > *disk.free) {
        fail("cannot write {}: it takes {}, and {} are free there. {}", name, format_bytes(size),
             format_bytes(*disk.free), cure);
    }
    if (disk.is_in_memory && size + kMemoryReserve > memory) {
        fail("cannot write {}: that folder is in memory, which the process shares. The core takes "
             "{}, and {} are left. {}",
             name, format_bytes(size), format_bytes(memory), cure);
    }
}

void check_written(bool is_written, const std::string& name) {
    if (!is_written) {
        fail("cannot write {}: {}. Name a file on another disk.", name, errno_text());
    }
}

// An earlier try may have written to it.
void empty_file(const Fd& file, const std::string& name) {
    check_written(ftruncate(file.get(), 0) == 0 && lseek(file.get(), 0, SEEK_SET) == 0, name);
}

class CoreCopy {
public:
    CoreCopy(const os::Process& target, const Image& image, const process::Cause& cause)
        : image_(&image) {
        contents_ = {image.main_thread,
                     fmt::format("{}", fmt::join(short_arguments(target), " ")),
                     target.auxiliary_vector(),
                     cause,
                     image.threads,
                     image.mappings,
                     {}};
        std::erase_if(contents_.mappings,
                      [](const auto& each) { return !each.path.starts_with('/'); });
        os::PageMap page_map(target);
        for (const Mapping& mapping :
             choose_mappings(*image.memory, os::read_mappings_with_usage(target))) {
            add(mapping, touched_parts(page_map, mapping));
        }
    }

    void write(const Fd& file, const std::string& name, const os::MemoryRoom& room) const {
        empty_file(file, name);
        check_room_for_core(file, name, size_, room.shared(), "Name a file on another disk.");
        const std::vector<uint64_t> offsets = formats::write_core_outline(file, name, contents_);
        ProgressLine progress("copying the memory", pieces_.size());
        std::vector buffers(os::lane_count(), std::vector<uint8_t>(kBlock));
        os::in_parallel(pieces_.size(), [&](size_t index, size_t lane) {
            const auto& [range, segment] = pieces_[index];
            // A mapping may reach past the end of its file.
            const Bytes bytes =
                Bytes(buffers[lane])
                    .first(image_->memory->read_some(
                        range.start, std::span(buffers[lane]).first(range.end - range.start)));
            const uint64_t at = offsets[segment] + range.start - contents_.segments[segment].start;
            check_written(os::write_at(file, at, bytes), name);
            progress.add(1);
        });
        image_->check_still_there();
    }

private:
    // A core has room for 79 characters.
    static std::vector<std::string> short_arguments(const os::Process& target) {
        std::vector<std::string> words;
        for (const std::string& word : target.arguments | std::views::take(2)) {
            words.emplace_back(base_name(word));
        }
        return words;
    }

    void add(const Mapping& mapping, const std::vector<Range>& parts) {
        const bool is_stack =
            std::ranges::any_of(image_->threads, [&](const os::ThreadRegisters& thread) {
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

void write_minidump(const os::Process& target, const Image& image, const process::Cause& cause,
                    const Fd& file, const std::string& name) {
    formats::MinidumpContents contents = contents_of(target, image);
    contents.cause = cause;
    const std::string outline = formats::minidump_outline(contents, *image.memory);
    uint64_t size = outline.size();
    for (const auto& [start, end] : contents.memory) {
        size += end - start;
    }
    check_room_for_core(file, name, size, UINT64_MAX, "Name a file on another disk.");
    empty_file(file, name);
    check_written(os::write_all(file.get(), bytes_of(outline)), name);
    ProgressLine progress("copying the memory", size);
    std::vector<uint8_t> block;
    for (const auto& [start, end] : contents.memory) {
        for (Address at = start; at < end; at += block.size()) {
            block.assign(std::min(kBlock, end - at), 0);
            image.memory->read_some(at, block);
            check_written(os::write_all(file.get(), block), name);
            progress.add(block.size());
        }
    }
    image.check_still_there();
}

} // namespace

Captured capture_core(const LiveProcess& process, const process::Cause& cause, const Fd& file,
                      const std::string& name, Nanos latest) {
    Captured captured;
    const os::MemoryRoom room(process.target());
    captured.pause = process.while_stopped([&](const Image& image, bool is_last) {
        if (monotonic_now() > latest) {
            fail("process {} had gone on before clrscope could stop it.", process.target().pid);
        }
        captured.during_collection = is_collecting(image);
        if (captured.during_collection && !is_last) {
            return false;
        }
        if (kIsWindows) {
            write_minidump(process.target(), image, cause, file, name);
        } else {
            CoreCopy(process.target(), image, cause).write(file, name, room);
        }
        return true;
    });
    return captured;
}

Fd core_from_runtime(const os::Process& target) {
    constexpr Nanos kAnswerLimit = 3 * kSecond;
    constexpr Nanos kDumpLimit = 3600 * kSecond;
    if (kIsWindows) {
        return {};
    }
    const os::SocketFolder folder(target);
    const std::string name =
        fmt::format("clrscope-{}-{:08x}.core", getpid(), std::random_device()());
    check_room_for_core(folder.fd(), "the runtime's dump to " + folder.own_path(""),
                        target.resident_size(), os::MemoryRoom(target).left(),
                        "Run clrscope with CAP_SYS_PTRACE, with which it needs no such dump.");
    // A runtime that hangs would keep us waiting for all of the limit.
    const bool is_done =
        target::ask_runtime_version(target::connect_to_diagnostics(folder), kAnswerLimit) &&
        target::ask_for_dump(target::connect_to_diagnostics(folder), folder.own_path(name),
                             kDumpLimit);
    Fd file = is_done ? folder.open_file(name) : Fd();
    folder.remove_file(name);
    return file;
}

} // namespace clrscope::inspect
