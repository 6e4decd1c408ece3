#include "inspect/minidump_image.h"

#include "base/system.h"
#include "clr/pe_image.h"
#include "formats/minidump.h"
#include "inspect/windows_crash.h"
#include "profile/process_names.h"
#include "runtime/windows_runtime.h"
#include "support/error.h"
#include "unwind/x64/windows_walk.h"

#include <fmt/format.h>

namespace clrscope::inspect {
namespace {

using formats::Minidump;

constexpr std::string_view kOnlyOnWindows =
    "Its heap and its managed frames can be read only on Windows, with clrscope.exe, which loads "
    "the DAC (data-access library) of its runtime.";

void refuse_other_runtimes(const Minidump& dump, const std::string& path) {
    const bool is_framework =
        dump.module_named("coreclr.dll") == nullptr &&
        (dump.module_named("clr.dll") != nullptr || dump.module_named("mscorwks.dll") != nullptr);
    if (is_framework || dump.module_named("wow64.dll") != nullptr) {
        fail("{} is a dump of {}, which clrscope cannot read. Open it in WinDbg or Visual Studio.",
             path, is_framework ? ".NET Framework" : "a 32-bit process");
    }
}

std::vector<process::Module> modules_of(Minidump& dump) {
    std::vector<process::Module> modules;
    for (const Minidump::Module& own : dump.modules) {
        const auto image = clr::PeImage::open(dump, own.base, clr::PeImage::Layout::Mapped);
        modules.push_back(
            {own.base, own.base, own.size, image && image->metadata(),
             image && image->ready_to_run_header(), false, own.path, own.pdb_id, own.pdb_path,
             own.version[0] != 0 ? fmt::format("{}", fmt::join(own.version, ".")) : "", own.base});
        modules.back().is_of_windows = true;
    }
    std::ranges::sort(modules, {}, &process::Module::base);
    return modules;
}

void describe(const std::shared_ptr<Minidump>& dump, Image& image) {
    image.windows_libraries = modules_of(*dump);
    for (const process::Module& module : image.windows_libraries) {
        image.mappings.push_back({module.base, module.base + module.size, 0, module.path});
    }
    if (!note_cut(dump->file_size, dump->whole_size, image) && !dump->has_full_memory) {
        image.known_lack =
            "The dump has only part of the memory. Take one with Task Manager, `procdump -ma` or "
            "`dotnet-dump collect --type Full`.";
    }
    const auto words = dump->parameters().arguments();
    image.origin.program =
        profile::program_name(words.empty() ? profile::Arguments{dump->modules[0].path} : words);
    image.origin.pid = dump->pid;
    image.origin.time = dump->time;
    image.threads = dump->threads;
    image.main_thread = dump->threads[0].os_id;
    image.cause = dump->cause;
    for (const Minidump::Segment& segment : dump->segments) {
        image.areas.push_back({segment.start, segment.end});
    }
    image.resident_in = [dump](Range range) {
        return pages_with_content(*dump, kSmallestPage, range);
    };
    image.variable = [dump](std::string_view name) {
        return value_in(dump->parameters().environment(), name);
    };
    image.memory = dump;
}

void add_runtime(Minidump& dump, const std::string& runtime_folder, Image& image) {
    std::erase_if(image.windows_libraries,
                  [](const process::Module& each) { return each.is_managed; });
    WindowsRuntime runtime = find_windows_runtime(dump, runtime_folder, image.known_lack);
    image.origin.runtime = runtime.version;
    image.runtime_base = runtime.base;
    image.dac = std::move(runtime.dac);
}

process::Thread outline_thread(const Image& image, const os::ThreadRegisters& own) {
    process::Thread thread;
    thread.os_id = own.os_id;
    thread.name = own.os_id == image.main_thread ? "main" : own.name;
    const auto library_at = [&](Address address) {
        return std::ranges::find_if(image.windows_libraries, [&](const process::Module& each) {
            return !each.is_managed && address - each.base < each.size;
        });
    };
    thread.is_whole = unwind::x64::walk_windows_stack(
        *image.memory, unwind::Registers::from(own.registers),
        [&](const unwind::Registers& registers) -> std::optional<unwind::ManagedBody> {
            const auto library = library_at(registers.place());
            if (library == image.windows_libraries.end()) {
                thread.frames.push_back({process::FrameKind::Stub, "[managed code]",
                                         registers.place(), registers.sp()});
                return std::nullopt;
            }
            thread.frames.push_back(
                {process::FrameKind::Native, "", registers.place(), registers.sp(), library->id});
            return unwind::x64::tables_of_library(*image.memory, library->base);
        });
    if (!thread.is_whole) {
        thread.frames.emplace_back().name = process::kMissingFrames;
    }
    return thread;
}

} // namespace

bool is_minidump(const Fd& file) {
    std::array<uint8_t, Minidump::kMagic.size()> start{};
    os::read_at(file, 0, start);
    return text_of(start) == Minidump::kMagic;
}

std::unique_ptr<Image> open_minidump(Fd file, const std::string& path, const FileChoice& choice) {
    const auto dump = std::make_shared<Minidump>(std::move(file), path);
    refuse_other_runtimes(*dump, path);
    if (!kIsWindows) {
        fail("{} is a dump from Windows. {} Here, `clrscope dump analyze`, `threads` and `modules` "
             "show the rest.",
             path, kOnlyOnWindows);
    }
    find_cause_of_crash(*dump);
    auto image = std::make_unique<Image>();
    describe(dump, *image);
    add_runtime(*dump, choice.runtime, *image);
    if (!choice.sysroot.empty()) {
        image->root = os::FileRoot(choice.sysroot);
    }
    return image;
}

formats::MinidumpContents contents_of(const os::Process& target, const Image& image) {
    formats::MinidumpContents contents{
        static_cast<uint32_t>(target.pid), {}, image.threads, {}, {}};
    for (const os::Mapping& mapping : os::read_mappings(target)) {
        if (mapping.access.starts_with('r')) {
            contents.memory.emplace_back(mapping.start, mapping.end);
        }
        if (mapping.is_file && mapping.offset == 0) {
            contents.modules.push_back(mapping);
        } else if (mapping.is_file && !contents.modules.empty()) {
            contents.modules.back().end = mapping.end;
        }
    }
    const std::string program = target.executable_path();
    std::ranges::stable_partition(contents.modules,
                                  [&](const os::MappedFile& each) { return each.path == program; });
    return contents;
}

void describe_windows_process(const os::Process& target, const std::string& runtime_folder,
                              Image& image) {
    Fd outline = os::memory_file("outline");
    if (!os::write_all(outline.get(), bytes_of(formats::minidump_outline(contents_of(target, image),
                                                                         *image.memory)))) {
        fail("cannot write a temporary file: {}. Check the folder in TEMP.", errno_text());
    }
    const auto dump =
        std::make_shared<Minidump>(std::move(outline), fmt::format("process {}", target.pid));
    dump->read_memory_from(image.memory);
    describe(dump, image);
    add_runtime(*dump, runtime_folder, image);
}

process::Dump outline_minidump(Fd file, const std::string& path) {
    const auto dump = std::make_shared<Minidump>(std::move(file), path);
    refuse_other_runtimes(*dump, path);
    find_cause_of_crash(*dump);
    const auto image = std::make_unique<Image>();
    describe(dump, *image);
    process::Dump outline;
    process::Process& process = outline.process;
    process.origin = image->origin;
    process.origin.runtime = windows_runtime_version(*dump);
    process.gaps = image->gaps;
    process.gaps.push_back(
        {"windows-dump", fmt::format("This is a dump from Windows. {}", kOnlyOnWindows)});
    process.cause = image->cause;
    process.modules = image->windows_libraries;
    for (const os::ThreadRegisters& own : image->threads) {
        process.threads.push_back(outline_thread(*image, own));
    }
    std::ranges::sort(process.threads, {}, &process::Thread::os_id);
    if (const process::Cause& cause = process.cause;
        cause.code == 1 && cause.windows_code == process::kAccessViolation) {
        process.fault = {cause.signal, 0, "", cause.address, cause.access};
    }
    return outline;
}

} // namespace clrscope::inspect
