#include "target/attach.h"

#include "clr/purposes.h"
#include "clr/versions.h"
#include "os/mappings.h"
#include "profile/process_names.h"
#include "support/error.h"
#include "support/text.h"
#include "target/diagnostics.h"
#include "target/discovery.h"
#include "target/libraries.h"
#include "target/obstacles.h"
#include "wire/launch.h"
#include "wire/protocol.h"

#include "base/short_text.h"
#include <set>
#include <thread>

namespace clrscope::target {
namespace {

constexpr Nanos kAnswerLimit = 3 * kSecond;
constexpr Nanos kAttachLimit = 10 * kSecond;
// A process that was started a moment ago gets this long to become a .NET process.
constexpr double kYoungSeconds = 1;
constexpr double kHostStartSeconds = 5;
constexpr auto kRetryPause = std::chrono::milliseconds(20);

// It has the version in it, so an agent of another release is never met.
std::string agent_socket_prefix() {
    return fmt::format("clrscope-v{}-", wire::kVersion);
}

// Of the socket on which an attached agent listens. See wire::SocketNaming.
std::string agent_socket_name(const os::Process& target) {
    return fmt::format("{}{}-{}-socket", agent_socket_prefix(), target.own_pid, target.start_ticks);
}

// Empty if no agent listens.
Fd connect_to_agent_socket(const os::Process& target, const os::SocketFolder& folder) {
    const std::string name = agent_socket_name(target);
    Fd socket = folder.connect(name);
    return socket ? std::move(socket) : os::connect_to_nameless_socket(target, name);
}

void check_obstacles(const os::Process& target) {
    if (const auto obstacle = find_obstacle(target)) {
        throw Error(obstacle->message);
    }
}

[[noreturn]] void reject_silence(const os::Process& target) {
    const auto now = target.socket_only ? std::optional(target) : os::Process::find(target.pid);
    if (!target.is_alive() || !now) {
        fail("process {} ended before it could be recorded. Start it with `clrscope run`.",
             target.pid);
    }
    if (const pid_t tracer =
            now->state == os::Process::State::StoppedByTracer ? os::tracer_of(target.pid) : 0;
        tracer != 0) {
        fail("process {} is being traced by {}, which has stopped it. Detach that debugger, and "
             "try again.",
             target.pid, os::process_label(tracer));
    }
    throw NoAnswer(fmt::format(
        "the diagnostics socket of process {} does not answer: {}", target.pid,
        now->state != os::Process::State::Running
            ? "the process is stopped. Continue it (kill -CONT) and try again."
            : "the process is hung, or another tool is using the socket. `clrscope dump analyze` "
              "shows where it stands."));
}

[[noreturn]] void reject_missing_socket(const os::Process& target, const os::SocketFolder& folder) {
    if (!target.is_alive()) {
        reject_silence(target);
    }
    if (form_of(target) == Form::None) {
        fail("process {} ({}) is not a .NET process. `clrscope ps` lists those that are.",
             target.pid, profile::program_name(target.arguments));
    }
    if (kIsWindows) {
        fail(
            "the diagnostics pipe of process {} cannot be opened: diagnostics are off (see "
            "DOTNET_EnableDiagnostics_IPC), or it "
            "runs as an administrator. Restart it with diagnostics on, or run clrscope as it runs.",
            target.pid);
    }
    if (is_socket_path_too_long(folder)) {
        fail("process {} has no diagnostics socket, since its TMPDIR is too long for the path of "
             "one: {} bytes. Restart it with a TMPDIR of at most 60, or start it with "
             "`clrscope run`.",
             target.pid, folder.own_path("").size() - 1);
    }
    fail(
        "process {} has no diagnostics socket in {}: diagnostics are off (see "
        "DOTNET_EnableDiagnostics_IPC), or the socket was deleted or could not be made. Restart it "
        "with diagnostics on and a writable TMPDIR, or start it with `clrscope run`.",
        target.pid, folder.own_path(""));
}

Fd wait_for_diagnostics(const os::Process& target) {
    while (true) {
        // The runtime makes its socket before it loads the JIT.
        const bool has_started = os::has_mapped(target, clr::kJitLibrary);
        if (Fd socket = connect_to_diagnostics(os::SocketFolder(target))) {
            return socket;
        }
        const bool starting = os::has_mapped(target, clr::kHostLibrary);
        if (has_started || !target.is_alive() ||
            target.age_in_seconds() > (starting ? kHostStartSeconds : kYoungSeconds)) {
            reject_missing_socket(target, os::SocketFolder(target));
        }
        std::this_thread::sleep_for(kRetryPause);
    }
}

std::string check_runtime(const os::Process& target) {
    reject_native_aot(target);
    if (const auto variable =
            disabling_variable([&](const auto& key) { return target.variable(key); });
        !variable.empty()) {
        fail("diagnostics are off in process {}: it was started with {}. Restart it without that.",
             target.pid, variable);
    }
    const Fd socket = wait_for_diagnostics(target);
    const auto version = ask_runtime_version(socket, kAnswerLimit);
    if (!version) {
        reject_silence(target);
    }
    if (!is_supported_runtime(*version)) {
        reject_runtime(target.pid, *version);
    }
    return *version;
}

// The agent library in the target's own temporary folder, for as long as it takes to load it. Its
// name is always the same for one version and process, so the loader knows it the next time.
class LibraryCopy {
public:
    LibraryCopy(const std::string& library, const os::Process& target,
                const os::SocketFolder& folder)
        : folder_(&folder), name_(fmt::format("libclrscope_agent-v{}-{}-{}.so", wire::kVersion,
                                              target.own_pid, target.start_ticks)) {
        remove();
        if (const auto contents = os::read_file(library, size_t{256} << 20U);
            !contents || !folder.add_file(name_, bytes_of(*contents))) {
            const std::string cause = errno_text();
            remove();
            fail("the process cannot read {}, and a copy to {} failed: {}. Make that path readable "
                 "for it.",
                 library, path(), cause);
        }
    }
    LibraryCopy(const LibraryCopy&) = delete;
    LibraryCopy& operator=(const LibraryCopy&) = delete;
    ~LibraryCopy() { remove(); }

    std::string path() const { return folder_->own_path(name_); }

private:
    void remove() const { folder_->remove_file(name_); }

    const os::SocketFolder* folder_;
    std::string name_;
};

clr::HResult load_agent(const os::Process& target, const os::SocketFolder& folder,
                        const std::string& library, const clr::Guid& profiler,
                        std::string_view client_data) {
    const Nanos deadline = monotonic_now() + kAttachLimit;
    while (true) {
        const auto result = ask_to_attach(connect_to_diagnostics(folder), profiler, library,
                                          bytes_of(client_data), kAttachLimit);
        if (!result) {
            reject_silence(target);
        }
        if ((*result != clr::kRuntimeUninitialized && *result != clr::kNotYetAvailable) ||
            monotonic_now() > deadline) {
            return *result;
        }
        std::this_thread::sleep_for(kRetryPause);
    }
}

// If the agent is there already, it only makes its socket anew.
Fd load_and_connect(const os::Process& target, const os::SocketFolder& folder,
                    const std::string& library, clr::HResult& result) {
    const auto attempt = [&](wire::SocketNaming naming) {
        result = load_agent(target, folder, library, wire::kAgentClass,
                            static_cast<char>(naming) + folder.own_path(agent_socket_name(target)));
        return connect_to_agent_socket(target, folder);
    };
    if (is_switched_on(target.variable("CORECLR_ENABLE_PROFILING")) ||
        is_switched_on(target.variable("DOTNET_ENABLE_PROFILING"))) {
        load_agent(target, folder, library, wire::kSpareClass, "");
    }
    // A sandbox may show descriptors, but not let one connect through them.
    if (os::can_reach_nameless_sockets(target)) {
        if (Fd socket = attempt(wire::SocketNaming::Nameless);
            socket || result == clr::kModuleNotFound) {
            return socket;
        }
    }
    // Killed processes have left those that had to keep their names.
    folder.remove_dead_sockets(agent_socket_prefix());
    return attempt(wire::SocketNaming::Named);
}

[[noreturn]] void reject_attach(const os::Process& target, const os::SocketFolder& folder,
                                clr::HResult result) {
    if (kIsWindows && result != clr::kRuntimeUninitialized &&
        result != clr::kProfilerAlreadyActive) {
        fail("process {} did not take the agent (error {:#010x}). Check that its user can read {}, "
             "and that no policy keeps "
             "unsigned libraries out of it.",
             target.pid, result, find_agent_library());
    }
    if (result == clr::kModuleNotFound) {
        fail("process {} cannot load the agent library: {} is mounted noexec, or a security policy "
             "forbids it. `clrscope doctor {}` checks the mount.",
             target.pid, folder.own_path(""), target.pid);
    }
    if (result == clr::kRuntimeUninitialized) {
        fail("the runtime of process {} has not started: it may be waiting for a diagnostic tool "
             "(DOTNET_DiagnosticPorts). Have that tool resume it, and try again.",
             target.pid);
    }
    if (result == clr::kProfilerAlreadyActive) {
        fail("process {} has no room for another profiler. Restart it.", target.pid);
    }
    fail("process {} did not take the agent (error {:#010x}). Check that it can make a socket in "
         "{}, "
         "or start it with `clrscope run`.",
         target.pid, result, folder.own_path(""));
}

} // namespace

void reject_native_aot(const os::Process& target) {
    if (form_of(target) == Form::NativeAot) {
        fail("process {0} was compiled with NativeAOT, which has no place for a profiler and no "
             "library "
             "to read its heap with. Its code is native: use `perf record -g -p {0}`, whose folded "
             "stacks "
             "`clrscope report` reads, or publish it without PublishAot.",
             target.pid);
    }
}

void reject_runtime(pid_t pid, const std::string& version) {
    fail("process {} runs .NET {}, which is not supported. Run it on {}.", pid,
         version.empty() ? "5 or older" : version, clr::supported_versions().view());
}

void reject_taken_main_slot(pid_t pid) {
    fail("another profiler, such as an APM agent or that of another clrscope release, "
         "holds the main profiler slot of process {}, and --calls needs that. Start the process "
         "without it, or record without --calls.",
         pid);
}

bool may_use_probed_client(const os::Process& target, const os::FileRoot& root) {
    std::set<std::string> folders;
    for (const os::Mapping& each : os::read_mappings(target)) {
        if (each.path.ends_with(".dll")) {
            folders.insert(each.path.substr(0, each.path.size() - base_name(each.path).size()));
        }
    }
    const auto has_client = [&](const std::string& folder) {
        return std::ranges::any_of(
            std::span(clr::bcl::kClientLibraries)
                .first(static_cast<size_t>(clr::bcl::Client::RuntimeAsync)),
            [&](std::string_view name) { return !!root.open_regular(folder + std::string(name)); });
    };
    // A single-file program has none of its assemblies in a file of their own.
    const auto is_framework = [](const std::string& folder) {
        return contains(folder, "/shared/Microsoft.");
    };
    return std::ranges::any_of(folders, has_client) || std::ranges::all_of(folders, is_framework);
}

bool take_main_slot(const os::Process& target, const std::string& library) {
    const os::SocketFolder folder(target);
    const clr::HResult result = load_agent(target, folder, library, wire::kMainClass, "");
    if (!clr::succeeded(result) && result != clr::kProfilerAlreadyActive) {
        reject_attach(target, folder, result);
    }
    return clr::succeeded(result);
}

void check_readable(const os::Process& target) {
    if (kIsWindows && !target.is_readable()) {
        fail("permission denied: process {} belongs to another user, or runs as an administrator. "
             "Run clrscope as it runs.",
             target.pid);
    }
    if (target.is_of_other_processor) {
        fail("process {} is not a 64-bit process for x86-64, and clrscope reads no other. Build it "
             "for x64.",
             target.pid);
    }
    if (!target.is_readable()) {
        fail("permission denied: process {} belongs to {}{}. Run clrscope as {}root.", target.pid,
             target.is_ours() ? "" : "another user, ",
             target.is_ours() ? "you, but has privileges that you lack" : target.user_name(),
             target.is_ours() ? "" : "that user or as ");
    }
}

std::string check_recordable(const os::Process& target) {
    check_readable(target);
    check_obstacles(target);
    return check_runtime(target);
}

Fd connect_to_agent(const os::Process& target) {
    check_readable(target);
    if (kIsWindows && !target.is_ours()) {
        fail("process {} belongs to {}, and its agent would answer only that user. Run clrscope as "
             "that user.",
             target.pid, target.user_name());
    }
    check_obstacles(target);
    // Loading the agent a second time would replace the socket that the first client is about to
    // use.
    const Fd turn = target.lock(monotonic_now() + kAnswerLimit);
    if (Fd resident = connect_to_agent_socket(target, os::SocketFolder(target))) {
        return resident;
    }
    check_runtime(target);
    if (waits_to_start(target)) {
        reject_waiting(target);
    }
    const os::SocketFolder folder(target);
    const std::string library = find_agent_library();
    clr::HResult result = clr::kModuleNotFound;
    Fd socket;
    if (target.sees_same_file(library)) {
        socket = load_and_connect(target, folder, agent_path_to_load(), result);
    }
    if (result == clr::kModuleNotFound && !kIsWindows) {
        socket =
            load_and_connect(target, folder, LibraryCopy(library, target, folder).path(), result);
    }
    if (!socket) {
        reject_attach(target, folder, result);
    }
    return socket;
}

} // namespace clrscope::target
