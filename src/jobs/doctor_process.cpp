#include "clr/runtime_events.h"
#include "inspect/live_process.h"
#include "inspect/memory_watch.h"
#include "jobs/doctor.h"
#include "os/mappings.h"
#include "os/sockets.h"
#include "support/error.h"
#include "support/text.h"
#include "target/attach.h"
#include "target/diagnostics.h"
#include "target/discovery.h"
#include "target/libraries.h"
#include "target/obstacles.h"
#include "wire/collector.h"
#include "wire/protocol.h"

namespace clrscope::jobs {
namespace {

using target::Form;

constexpr std::string_view kAgent = "libclrscope_agent";

// The message of an error is its cause, and then its cure.
Check failure(const std::string& name, const Error& error) {
    const std::string text = error.what();
    const size_t end = std::min(text.find(". "), text.size() - 1) + 1;
    return {name, Check::Fails, static_cast<char>(std::toupper(text[0])) + text.substr(1, end - 1),
            text.substr(std::min(end + 1, text.size()))};
}

std::string description(const os::Process& target, const std::string& runtime) {
    constexpr std::array<std::string_view, 5> kForms{"", "", ", self-contained", ", single-file",
                                                     ""};
    return fmt::format("It runs .NET {}{}{}.{}{}", runtime,
                       kForms[static_cast<size_t>(target::form_of(target))],
                       target::is_on_musl(target) ? ", on musl" : "",
                       target.socket_only ? " It shows only by its socket." : "",
                       target::waits_to_start(target)
                           ? " It is waiting for a diagnostic tool before it starts: `record` lets "
                             "it start, and `watch` leaves it waiting."
                           : "");
}

Check check_loading(const os::Process& target, const std::string& runtime) {
    const std::string library = target::find_agent_library();
    const os::SocketFolder folder(target);
    const bool needs_copy =
        os::mapped_name_starting(target, kAgent).empty() && !target.sees_same_file(library);
    if (needs_copy && folder.forbids_execution()) {
        return {kAttachCheck, Check::Fails,
                fmt::format("The process does not see {}, and cannot load a copy from {}, which is "
                            "mounted noexec.",
                            library, folder.own_path("")),
                "Mount that with exec (--tmpfs /tmp:exec), or mount the library into the container "
                "at the same path."};
    }
    if (needs_copy && !folder.is_writable()) {
        return {
            kAttachCheck, Check::Fails,
            fmt::format("The agent cannot be copied to {}: {}.", folder.own_path(""), errno_text()),
            "Mount that volume writable for clrscope, and run it as the process's user."};
    }
    return {kAttachCheck, Check::Works, description(target, runtime)};
}

Check check_inlining(const os::Process& target) {
    if (target.variable("DOTNET_RichDebugInfo") == "1") {
        return {"inlined methods", Check::Works, "They are frames of their own."};
    }
    return {"inlined methods", Check::Limited, "Their time counts to their callers.",
            "Start the process with DOTNET_RichDebugInfo=1."};
}

Check check_lines(const os::Process& target) {
    if (target.socket_only) {
        return {"source lines", Check::Limited,
                "Its files are out of reach, so frames have no lines, and native ones no names.",
                "Share its PID namespace, or give --symbols a folder with its PDBs."};
    }
    return {"source lines", Check::Works,
            "They come from PDBs beside or in its assemblies, or from --symbols."};
}

Check check_allocations(const os::Process& target) {
    if (os::has_mapped(target, wire::gc::kLibrary)) {
        return {"--alloc, --gc", Check::Fails, "It runs on the GC of gc-run.",
                "Start it without gc-run."};
    }
    return {"--alloc, --gc", Check::Works, "Allocations are sampled without bias."};
}

Check check_native_memory(const os::Process& target) {
    if (kIsWindows) {
        return {"--nativemem", Check::Fails, "It does not work on Windows."};
    }
    return target::is_on_musl(target)
               ? Check{"--nativemem", Check::Fails, "musl keeps no account of malloc.",
                       "Run it on glibc for that."}
               : Check{"--nativemem", Check::Works,
                       "Its calls of malloc and mmap can be followed."};
}

Check check_calls(const os::Process& target) {
    if (target::is_main_slot_given_away(
            [&](const std::string& name) { return target.variable(name); })) {
        return {"--calls", Check::Fails,
                "Another profiler holds the main profiler slot. --io then misses Redis, and "
                "outside EF Core also MySqlConnector, SQLite and the waits for a connection. "
                "--awaits does not work on .NET 11.",
                "Start the process without CORECLR_ENABLE_PROFILING."};
    }
    return {"--calls", Check::Works, "No other profiler was given the main profiler slot."};
}

std::optional<Check> check_tracer(const os::Process& target, const std::string& name) {
    const pid_t tracer = os::tracer_of(target.pid);
    if (tracer == 0) {
        return std::nullopt;
    }
    return Check{name, Check::Fails,
                 fmt::format("It is being traced by {}.", os::process_label(tracer)),
                 "Detach that debugger."};
}

Check check_snapshot(const os::Process& target, const Check& recording) {
    const std::string name = "snapshot, heap";
    if (kIsWindows) {
        return {name, Check::Limited, "It is stopped for as long as its heap is read.",
                "`clrscope dump capture` stops it only while its memory is copied."};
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
    const os::MemoryRoom room(target);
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

} // namespace

std::vector<Check> check_process(const os::Process& target) {
    std::string runtime;
    std::vector<Check> checks;
    try {
        runtime = target::check_recordable(target);
        checks.push_back(check_loading(target, runtime));
    } catch (const Error& error) {
        checks.push_back(failure(kAttachCheck, error));
    }
    if (checks[0].verdict != Check::Fails) {
        checks.insert(checks.end(), {check_inlining(target), check_lines(target),
                                     check_allocations(target), check_calls(target)});
    }
    if (checks[0].verdict != Check::Fails && !target.socket_only) {
        checks.push_back(check_native_memory(target));
        if (!kIsWindows) {
            checks.push_back(check_high_rates(target));
        }
    }
    if (const Form form = target::form_of(target);
        target.socket_only || (form != Form::None && form != Form::NativeAot)) {
        try {
            inspect::LiveProcess(target, "").find_files();
            checks.insert(checks.end(), {check_snapshot(target, checks[0]),
                                         check_tracer(target, "dump").value_or(check_tracing())});
        } catch (const Error& error) {
            checks.insert(checks.end(), {failure("snapshot, heap", error), failure("dump", error)});
        }
    }
    return checks;
}

} // namespace clrscope::jobs
