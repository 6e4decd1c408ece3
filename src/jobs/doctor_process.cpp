#include "capture/attach.h"
#include "capture/diagnostics.h"
#include "capture/discovery.h"
#include "capture/libraries.h"
#include "capture/obstacles.h"
#include "capture/suspended_start.h"
#include "clr/runtime_events.h"
#include "inspect/live_process.h"
#include "inspect/memory_watch.h"
#include "jobs/doctor.h"
#include "support/error.h"
#include "support/text.h"
#include "wire/collector.h"
#include "wire/protocol.h"

#include <fcntl.h>
#include <sys/statvfs.h>

namespace clrscope::jobs {
namespace {

using capture::Form;
using capture::Target;

constexpr std::string_view kAgent = "libclrscope_agent";

// The message of an error is its cause, and then its cure.
Check failure(const std::string& name, const Error& error) {
    const std::string text = error.what();
    const size_t end = std::min(text.find(". "), text.size() - 1) + 1;
    return {name, Check::Fails, static_cast<char>(std::toupper(text[0])) + text.substr(1, end - 1),
            text.substr(std::min(end + 1, text.size()))};
}

std::string description(const Target& target, const std::string& runtime) {
    constexpr std::array<std::string_view, 5> kForms{"", "", ", self-contained", ", single-file",
                                                     ""};
    return fmt::format("It runs .NET {}{}{}.{}{}", runtime,
                       kForms[static_cast<size_t>(capture::form_of(target))],
                       capture::is_on_musl(target) ? ", on musl" : "",
                       target.distant ? " It shows only by its socket." : "",
                       capture::waits_to_start(target)
                           ? " It is waiting for a diagnostic tool before it starts: `record` lets "
                             "it start, and `watch` leaves it waiting."
                           : "");
}

Check check_loading(const Target& target, const std::string& runtime) {
    const std::string library = capture::find_agent_library();
    const capture::SocketFolder folder(target);
    const std::string maps = read_file(target.proc_path("maps"), SIZE_MAX).value_or("");
    struct statvfs mount{};
    fstatvfs(folder.fd().get(), &mount);
    const bool needs_copy = !contains(maps, kAgent) && !capture::sees_same_file(target, library);
    if (needs_copy && (mount.f_flag & ST_NOEXEC) != 0) {
        return {"record, watch", Check::Fails,
                fmt::format("The process does not see {}, and cannot load a copy from {}, which is "
                            "mounted noexec.",
                            library, folder.own_path("")),
                "Mount that with exec (--tmpfs /tmp:exec), or mount the library into the container "
                "at the same path."};
    }
    if (needs_copy && faccessat(folder.fd().get(), ".", W_OK, AT_EACCESS) != 0) {
        return {
            "record, watch", Check::Fails,
            fmt::format("The agent cannot be copied to {}: {}.", folder.own_path(""), errno_text()),
            "Mount that volume writable for clrscope, and run it as the process's user."};
    }
    if (const std::string libc = target.mapped_file_starting("libc-2."); !libc.empty()) {
        return {"record, watch", Check::Fails,
                fmt::format("It uses {}, and the agent needs glibc 2.34 or musl.", libc),
                "Run it on a newer base image, such as Debian 12, Ubuntu 22.04 or Alpine."};
    }
    return {"record, watch", Check::Works, description(target, runtime)};
}

Check check_inlining(const Target& target) {
    if (target.variable("DOTNET_RichDebugInfo") == "1") {
        return {"inlined methods", Check::Works, "They are frames of their own."};
    }
    return {"inlined methods", Check::Limited, "Their time counts to their callers.",
            "Start the process with DOTNET_RichDebugInfo=1."};
}

Check check_lines(const Target& target) {
    if (target.distant) {
        return {"source lines", Check::Limited,
                "Its files are out of reach, so frames have no lines, and native ones no names.",
                "Share its PID namespace, or give --symbols a folder with its PDBs."};
    }
    return {"source lines", Check::Works,
            "They come from PDBs beside or in its assemblies, or from --symbols."};
}

Check check_allocations(const Target& target) {
    if (!target.mapped_file(wire::gc::kLibrary).empty()) {
        return {"--alloc, --gc", Check::Fails, "It runs on the collector of gc-run.",
                "Start it without gc-run."};
    }
    return {"--alloc, --gc", Check::Works, "Allocations are sampled without bias."};
}

Check check_native_memory(const Target& target) {
    return capture::is_on_musl(target)
               ? Check{"--nativemem", Check::Fails, "musl keeps no account of malloc.",
                       "Run it on glibc for that."}
               : Check{"--nativemem", Check::Works,
                       "Its calls of malloc and mmap can be followed."};
}

Check check_calls(const Target& target) {
    if (target.variable("CORECLR_ENABLE_PROFILING") == "1" &&
        target.variable("CORECLR_PROFILER") != wire::kMainClassText) {
        return {"--calls", Check::Fails,
                "Another profiler holds the main slot. All else works beside it.",
                "Start the process without CORECLR_ENABLE_PROFILING."};
    }
    return {"--calls", Check::Works, "No other profiler was given the main slot."};
}

std::optional<Check> check_tracer(const Target& target, const std::string& name) {
    const pid_t tracer = capture::tracer_of(target.pid);
    if (tracer == 0) {
        return std::nullopt;
    }
    return Check{name, Check::Fails,
                 fmt::format("It is being traced by {}.", capture::process_label(tracer)),
                 "Detach that debugger."};
}

Check check_snapshot(const Target& target, const Check& recording) {
    const std::string name = "snapshot, heap";
    try {
        inspect::LiveProcess(target, "").find_files();
    } catch (const Error& error) {
        return failure(name, error);
    }
    if (const auto debugger = check_tracer(target, name);
        debugger && recording.verdict == Check::Fails) {
        return *debugger;
    }
    if (recording.verdict == Check::Fails) {
        return {name, Check::Limited,
                "Without the agent the process is stopped for as long as its heap is read, which "
                "needs the right to trace it.",
                recording.fix};
    }
    const capture::MemoryRoom room(target);
    if (const std::string lack = inspect::lack_of_room_to_fork(target, room); !lack.empty()) {
        return {name, Check::Limited,
                fmt::format("It is stopped for as long as its heap is read, since {}.", lack),
                room.is_known() ? "Raise its memory limit."
                                : "Run clrscope on the host, or mount /sys/fs/cgroup into the "
                                  "process's container."};
    }
    return {name, Check::Works,
            fmt::format("It can be forked, with {} of spare memory.", format_bytes(room.left()))};
}

Check check_dump(const Target& target) {
    try {
        inspect::LiveProcess(target, "").find_files();
    } catch (const Error& error) {
        return failure("dump", error);
    }
    if (const auto debugger = check_tracer(target, "dump")) {
        return *debugger;
    }
    return check_tracing();
}

} // namespace

std::vector<Check> check_process(const Target& target) {
    std::string runtime;
    std::vector<Check> checks;
    try {
        runtime = capture::check_recordable(target);
        checks.push_back(check_loading(target, runtime));
    } catch (const Error& error) {
        checks.push_back(failure("record, watch", error));
    }
    if (checks[0].verdict != Check::Fails) {
        checks.insert(checks.end(), {check_inlining(target), check_lines(target),
                                     check_allocations(target), check_calls(target)});
    }
    if (checks[0].verdict != Check::Fails && !target.distant) {
        checks.insert(checks.end(),
                      {check_native_memory(target),
                       check_high_rates(read_file(target.proc_path("status")).value_or(""))});
    }
    if (const Form form = capture::form_of(target);
        target.distant || (form != Form::None && form != Form::NativeAot)) {
        checks.insert(checks.end(), {check_snapshot(target, checks[0]), check_dump(target)});
    }
    return checks;
}

} // namespace clrscope::jobs
