#include "jobs/dumps.h"

#include "base/system.h"
#include "inspect/dump/core_capture.h"
#include "inspect/dump/dump_reader.h"
#include "inspect/live_image.h"
#include "inspect/live_process.h"
#include "inspect/minidump_image.h"
#include "jobs/targets.h"
#include "os/output_file.h"
#include "support/text.h"

#include <thread>

namespace clrscope::jobs {
namespace {

// What passes is over by then.
constexpr std::chrono::milliseconds kBetweenLooks(500);

struct Unnamed {
    process::Dump dump;
    os::FileRoot root;
};

Unnamed read_image(const std::unique_ptr<runtime::Image>& image, const inspect::DumpQuery& query) {
    if (image->is_of_windows() && query.subject == inspect::Subject::Resident) {
        fail("a dump from Windows does not tell what was resident. `clrscope heap stats` shows its "
             "managed memory.");
    }
    process::Dump dump = inspect::DumpReader(*image).read(query);
    return {std::move(dump), std::move(image->root)};
}

Fd ask_runtime(const os::Process& target, const os::CannotStop& refusal) {
    Fd core = inspect::core_from_runtime(target);
    if (!core) {
        throw Error(refusal.what());
    }
    note("cannot stop process {}, so its runtime has written a dump of it, which takes longer",
         target.pid);
    return core;
}

Unnamed read_process(const DumpSource& source, const inspect::DumpQuery& query) {
    if (kIsWindows && query.subject == inspect::Subject::Resident) {
        fail("on Windows `clrscope dump memory` needs an address. `clrscope heap stats` shows the "
             "managed memory.");
    }
    const os::Process target = find_process(source.target);
    const inspect::LiveProcess process(target, source.files.runtime);
    if (!source.debugger_state.empty()) {
        return read_image(inspect::open_debugged(process, source.debugger_state), query);
    }
    Unnamed read;
    try {
        const Nanos pause = process.while_stopped([&](const runtime::Image& image, bool is_last) {
            inspect::DumpReader reader(image);
            if (reader.is_in_motion() && !is_last) {
                return false;
            }
            read.dump = reader.read(query);
            return true;
        });
        read.dump.process.origin.pause = pause;
        read.root = target.root();
        return read;
    } catch (const os::CannotStop& refusal) {
        return read_image(inspect::open_core(ask_runtime(target, refusal), "the runtime's dump",
                                             {source.files.runtime, target.root_path()}),
                          query);
    }
}

Unnamed read_file(const DumpSource& source, const inspect::DumpQuery& query) {
    auto [file, kind] = open_file(source.target);
    if (kind != TargetFile::Kind::Core) {
        fail("{} is a heap snapshot, which holds no threads. Read it with `clrscope heap`, or take "
             "a dump "
             "with `clrscope dump capture`.",
             source.target);
    }
    using enum inspect::Subject;
    if (!kIsWindows && inspect::is_minidump(file) &&
        (query.subject == Analysis || query.subject == Threads || query.subject == Modules)) {
        return {inspect::outline_minidump(std::move(file), source.target), {}};
    }
    const auto image = inspect::open_core(std::move(file), source.target, source.files);
    return read_image(image, query);
}

} // namespace

process::Dump read_dump(const DumpSource& source, inspect::DumpQuery query) {
    using enum inspect::Subject;
    if (source.hides_values && (query.subject == Variables || query.subject == Memory ||
                                query.subject == Il || query.subject == MachineCode)) {
        throw UsageError("this command shows values, so it does not work with --no-values.");
    }
    query.hides_values = source.hides_values;
    Unnamed read =
        names_a_process(source.target) ? read_process(source, query) : read_file(source, query);
    symbols::SymbolSources sources = source.symbols;
    if (!source.files.runtime.empty()) {
        sources.folders.push_back(source.files.runtime);
    }
    inspect::add_names_from_files(read.dump, read.root, std::move(sources));
    return std::move(read.dump);
}

Diagnosed diagnose(const DumpSource& source) {
    const bool runs = names_a_process(source.target) && source.debugger_state.empty() &&
                      find_process(source.target).state != os::Process::State::Stopped;
    const auto look = [&] {
        Diagnosed seen{read_dump(source, {}), {}};
        seen.found = findings::diagnose(seen.dump.process, runs);
        return seen;
    };
    Diagnosed first = look();
    if (!runs || std::ranges::none_of(first.found, &findings::Diagnosis::may_pass)) {
        return first;
    }
    std::this_thread::sleep_for(kBetweenLooks);
    Diagnosed second = look();
    findings::keep_lasting(second.found, first.found);
    second.dump.process.origin.pause += first.dump.process.origin.pause;
    return second;
}

void capture_dump(const os::Process& target, const std::string& path, const process::Cause& cause,
                  Nanos latest) {
    inspect::LiveProcess process(target, "");
    process.do_without_dac();
    os::OutputFile file(path, os::OutputFile::Dump);
    const Nanos start = monotonic_now();
    inspect::Captured captured;
    try {
        captured = inspect::capture_core(process, cause, file.file(), path, latest);
    } catch (const os::CannotStop& refusal) {
        const Fd core = ask_runtime(target, refusal);
        captured.pause = monotonic_now() - start;
        if (!os::copy_contents(core, file.file())) {
            fail("cannot write {}: {}. Name a file on another disk.", path, errno_text());
        }
    }
    const uint64_t size = os::size_of(file.file());
    file.commit();
    note("wrote {} ({}), for which process {} was stopped for {}", path, format_bytes(size),
         target.pid, format_time(captured.pause));
    if (captured.during_collection) {
        print_note("a GC was moving objects all the while, so parts of its heap cannot be read");
    }
    print_note("it holds all the process's memory, so keep it as secret as that is");
}

} // namespace clrscope::jobs
