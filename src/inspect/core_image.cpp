#include "inspect/core_image.h"

#include "base/musl.h"
#include "base/short_text.h"
#include "base/system.h"
#include "inspect/minidump_image.h"
#include "os/descriptors.h"
#include "profile/process_names.h"
#include "support/error.h"
#include "support/text.h"
#include "target/discovery.h"

#include <elf.h>

#include <map>

namespace clrscope::inspect {
namespace {

using formats::ElfCore;
using os::MappedFile;

std::string_view folder_of(std::string_view path) {
    return path.substr(0, path.size() - base_name(path).size());
}

std::string some_of(const std::vector<std::string>& paths) {
    return paths.size() == 1 ? paths[0] : fmt::format("{} and {} more", paths[0], paths.size() - 1);
}

// The runtime and the assemblies are read for their constants and their metadata, never run.
void fill_from_files(ElfCore& core, const os::MappedFile& runtime_mapping,
                     const RuntimeFiles& runtime, const os::FileRoot& root, bool is_own_root,
                     Image& image) {
    std::map<std::string, bool> is_needed;
    for (const os::MappedFile& mapping : core.mappings()) {
        const std::string path = without_deleted(mapping.path);
        if (path.ends_with(".dll") || path.ends_with(".exe") ||
            mapping.path == runtime_mapping.path) {
            is_needed[mapping.path] |= !core.holds(mapping);
        }
    }
    std::vector<std::string> missing;
    std::vector<std::string> changed;
    for (const auto& [mapped_path, needed] : is_needed) {
        const std::string path = without_deleted(mapped_path);
        Fd file = folder_of(path) == folder_of(runtime_mapping.path)
                      ? open_in(runtime.folder, base_name(path))
                      : Fd();
        // Only the runtime's library is known to be the same, and only from its folder.
        if (!file && needed && path == mapped_path && path != runtime_mapping.path) {
            file = root.open_regular(path);
            if (file && is_own_root && os::time_of_change(file) > image.origin.time) {
                changed.push_back(path);
            }
        }
        if (needed && file) {
            core.fill_from(mapped_path, std::move(file));
        } else if (needed) {
            missing.push_back(path);
        }
    }
    if (!missing.empty()) {
        image.lack_of_names =
            fmt::format("The core leaves out parts of {}, not found here: copy the files of the "
                        "machine where it was taken into a folder, and name that with --sysroot.",
                        some_of(missing));
    }
    if (!changed.empty()) {
        image.gaps.push_back(
            {"changed-files",
             fmt::format(
                 "The core leaves out parts of {}, changed since it was written, so names "
                 "from there may be wrong. Name a folder with the old files with --sysroot.",
                 some_of(changed))});
    }
}

// Their tables unwind the stacks. A file is the same if its first page is, which has its build id.
void fill_libraries(ElfCore& core, const RuntimeFiles& runtime, const os::FileRoot& root) {
    using Page = std::array<char, 4096>;
    for (const os::MappedFile& mapping : core.mappings()) {
        const auto first = mapping.offset == 0 ? core.get<Page>(mapping.start) : std::nullopt;
        if (!first || std::memcmp(first->data(), ELFMAG, SELFMAG) != 0) {
            continue;
        }
        const std::string path = without_deleted(mapping.path);
        for (const Fd& file : {open_in(runtime.folder, base_name(path)), root.open_regular(path)}) {
            if (file && os::FileMemory(os::duplicate(file)).get<Page>(0) == first) {
                core.fill_from(mapping.path, os::duplicate(file));
            }
        }
    }
}

// gcore on a host gives the threads of a container the host's ids, and the runtime knows their own.
// On x86-64 a register leads to the C library's record of each, which starts with its own address.
void use_own_thread_ids([[maybe_unused]] ElfCore& core, [[maybe_unused]] Image& image) {
#if defined(__x86_64__)
    const bool is_on_musl = std::ranges::any_of(
        core.mappings(), [](const os::MappedFile& each) { return target::is_musl(each.path); });
    const Address id_offset = is_on_musl ? musl::kTidAt : 720;
    std::map<uint32_t, uint32_t> own_ids;
    for (os::ThreadRegisters& thread : image.threads) {
        const Address record = thread.registers.fs_base;
        const uint32_t id = core.get<uint32_t>(record + id_offset).value_or(0);
        if (core.get<Address>(record) == record && id != 0) {
            own_ids[std::exchange(thread.os_id, id)] = id;
        }
    }
    for (uint32_t* id : {&image.main_thread, &image.cause.thread}) {
        *id = own_ids.contains(*id) ? own_ids[*id] : *id;
    }
#endif
}

// The executable is mapped lowest.
std::string program_of(ElfCore& core) {
    const auto words = core.arguments();
    return profile::program_name(
        !words.empty() && !words[0].empty()
            ? words
            : profile::Arguments{without_deleted(core.mappings().front().path)});
}

} // namespace

std::vector<Range> pages_with_content(Memory& core, uint64_t size, Range range) {
    std::vector<Range> pages;
    std::vector<uint8_t> block(size_t{1} << 20U);
    for (Address at = range.start; at < range.end; at += block.size()) {
        const Bytes bytes = Bytes(block).first(
            core.read_some(at, std::span(block).first(std::min(block.size(), range.end - at))));
        for (size_t page = 0; page + size <= bytes.size(); page += size) {
            if (bytes[page] != 0 || std::memcmp(&bytes[page], &bytes[page + 1], size - 1) != 0) {
                add_page(pages, at + page, size);
            }
        }
    }
    return pages;
}

bool note_cut(uint64_t size, uint64_t whole_size, Image& image) {
    if (size < whole_size) {
        image.known_lack = fmt::format(
            "The {} is cut off after {} of its {}: copy it again, or take it again with room on "
            "the disk{}.",
            image.is_of_windows() ? "dump" : "core", format_bytes(size), format_bytes(whole_size),
            image.is_of_windows() ? "" : " and no limit on its size (ulimit -c)");
        image.gaps.push_back({"cut-core", image.known_lack});
    }
    return size < whole_size;
}

std::optional<std::string> value_in(const std::vector<std::string>& environment,
                                    std::string_view name) {
    for (const std::string& entry : environment) {
        if (entry.starts_with(fmt::format("{}=", name))) {
            return entry.substr(name.size() + 1);
        }
    }
    return std::nullopt;
}

std::unique_ptr<Image> open_core(Fd file, const std::string& path, const FileChoice& choice) {
    if (is_minidump(file)) {
        return open_minidump(std::move(file), path, choice);
    }
    if (kIsWindows) {
        fail("{} is a core from Linux, which can be read only on Linux. There, `clrscope snapshot` "
             "saves its heap in a file that opens here too.",
             path);
    }
    auto image = std::make_unique<Image>();
    image->origin.time = os::time_of_change(file);
    const auto core = std::make_shared<ElfCore>(std::move(file), path);
    const bool is_cut = note_cut(core->file_size(), core->whole_size(), *image);
    auto mapping = std::ranges::find_if(core->mappings(), [](const os::MappedFile& each) {
        return each.offset == 0 && base_name(without_deleted(each.path)) == kRuntimeLibrary;
    });
    if (mapping == core->mappings().end()) {
        mapping = std::ranges::find_if(core->mappings(), [&](const os::MappedFile& each) {
            return each.offset == 0 && !contains(base_name(each.path), ".so") &&
                   !stamp_at(*core, each.start, false).empty();
        });
    }
    if (mapping == core->mappings().end()) {
        fail("{} shows no {}. {}", path, kRuntimeLibrary,
             is_cut ? image->known_lack
                    : "It is not of a .NET process, or of a NativeAOT one, which cannot be read. "
                      "Of a single-file program take one with `clrscope dump capture`.");
    }
    if (is_cut && build_id_at(*core, mapping->start).empty()) {
        fail("{} lacks the runtime's own memory, and nothing can be found without it. {}", path,
             image->known_lack);
    }
    if (!choice.sysroot.empty()) {
        image->root = os::FileRoot(choice.sysroot);
    }
    const os::FileRoot& root = image->root;
    RuntimeFiles runtime = find_runtime(*core, mapping->start, without_deleted(mapping->path),
                                        choice.runtime, choice.sysroot.empty() ? nullptr : &root);
    os::raise_descriptor_limit();
    fill_from_files(*core, *mapping, runtime, root, choice.sysroot.empty(), *image);
    fill_libraries(*core, runtime, root);
    image->origin.source = heap::Source::Core;
    image->origin.pid = core->pid();
    image->origin.program = program_of(*core);
    image->origin.runtime = runtime.version;
    image->threads = core->threads();
    image->main_thread = core->pid();
    image->page_size = core->page_size();
    image->cause = core->cause();
    use_own_thread_ids(*core, *image);
    image->mappings = core->mappings();
    for (const ElfCore::Segment& segment : core->segments()) {
        image->areas.push_back({segment.start, segment.end});
    }
    image->resident_in = [core](Range range) {
        return pages_with_content(*core, core->page_size(), range);
    };
    image->variable = [core](std::string_view name) { return value_in(core->environment(), name); };
    image->runtime_base = mapping->start;
    image->dac = std::move(runtime.dac);
    image->memory = core;
    return image;
}

} // namespace clrscope::inspect
