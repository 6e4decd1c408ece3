#include "capture/attach.h"

#include "capture/diagnostics.h"
#include "capture/discovery.h"
#include "capture/libraries.h"
#include "profile/process_names.h"
#include "support/error.h"
#include "support/text.h"
#include "wire/protocol.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>
#include <thread>

namespace clrscope::capture {
namespace {

constexpr Nanos kAnswerLimit = 3 * kSecond;
constexpr Nanos kAttachLimit = 10 * kSecond;
// A process that was started a moment ago gets this long to become a .NET process.
constexpr double kYoungSeconds = 1;
constexpr double kHostStartSeconds = 5;
constexpr auto kRetryPause = std::chrono::milliseconds(20);

std::string control_socket_name(const Target& target) {
    return fmt::format("clrscope-{}-{}-socket", target.own_pid, target.start_ticks);
}

[[noreturn]] void reject_silence(const Target& target) {
    const auto now = target.distant ? std::optional(target) : Target::find(target.pid);
    if (!target.is_alive() || !now) {
        fail("process {} ended before it could be recorded. Start it with `clrscope run`.",
             target.pid);
    }
    fail("the diagnostics socket of process {} does not answer: {}", target.pid,
         now->state == 'T' || now->state == 't'
             ? "the process is stopped. Continue it (kill -CONT) and try again."
             : "the process is hung, or another tool is using the socket. Try again, or restart "
               "it.");
}

[[noreturn]] void reject_missing_socket(const Target& target, const SocketFolder& folder) {
    if (!target.is_alive()) {
        reject_silence(target);
    }
    if (form_of(target) == Form::None) {
        fail("process {} ({}) is not a .NET process. `clrscope ps` lists those that are.",
             target.pid, profile::program_name(target.arguments));
    }
    fail(
        "process {} has no diagnostics socket in {}: diagnostics are off (see "
        "DOTNET_EnableDiagnostics_IPC), or the socket was deleted or could not be made. Restart it "
        "with diagnostics on and a writable TMPDIR, or start it with `clrscope run`.",
        target.pid, folder.own_path(""));
}

std::string check_runtime(const Target& target) {
    reject_native_aot(target);
    if (const auto variable =
            disabling_variable([&](const auto& key) { return target.variable(key); });
        !variable.empty()) {
        fail("diagnostics are off in process {}: it was started with {}. Restart it without that.",
             target.pid, variable);
    }
    Fd socket;
    while (!(socket = SocketFolder(target).connect_to_diagnostics())) {
        const bool starting = !target.mapped_file("libhostfxr.so").empty();
        if (!target.is_alive() ||
            target.age_in_seconds() > (starting ? kHostStartSeconds : kYoungSeconds)) {
            reject_missing_socket(target, SocketFolder(target));
        }
        std::this_thread::sleep_for(kRetryPause);
    }
    const auto version = ask_runtime_version(socket, kAnswerLimit);
    if (!version) {
        reject_silence(target);
    }
    if (!is_supported_runtime(*version)) {
        reject_runtime(target.pid, *version);
    }
    return *version;
}

// The agent library in the target's own temporary folder, for as long as it takes to load it.
class LibraryCopy {
public:
    LibraryCopy(const std::string& library, const SocketFolder& folder)
        : folder_(&folder),
          name_(fmt::format("libclrscope_agent-{:08x}.so", std::random_device()())) {
        constexpr mode_t kMode = S_IRUSR | S_IRGRP | S_IROTH;
        const auto contents = read_file(library, size_t{256} << 20U);
        const Fd file(openat(folder.fd().get(), name_.c_str(),
                             O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kMode));
        if (!contents || !file || fchmod(file.get(), kMode) != 0 ||
            !write_all(file.get(), bytes_of(*contents))) {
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
    void remove() const { unlinkat(folder_->fd().get(), name_.c_str(), 0); }

    const SocketFolder* folder_;
    std::string name_;
};

clr::HResult load_agent(const Target& target, const SocketFolder& folder,
                        const std::string& library, const clr::Guid& profiler = wire::kAgentClass) {
    const std::string socket_path = folder.own_path(control_socket_name(target));
    const Nanos deadline = monotonic_now() + kAttachLimit;
    while (true) {
        const auto result = ask_to_attach(folder.connect_to_diagnostics(), profiler, library,
                                          bytes_of(socket_path), kAttachLimit);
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

// Loading the agent a second time would replace the socket that the first client is about to use.
Fd wait_for_turn(const Target& target) {
    const std::string path =
        target.distant ? std::filesystem::path(target.distant->socket).parent_path().string()
                       : target.proc_path("");
    Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    const Nanos deadline = monotonic_now() + kAnswerLimit;
    while (flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           monotonic_now() < deadline) {
        std::this_thread::sleep_for(kRetryPause);
    }
    return folder;
}

[[noreturn]] void reject_attach(const Target& target, const SocketFolder& folder,
                                clr::HResult result) {
    if (result == clr::kModuleNotFound) {
        fail("process {} cannot load the agent library: {} is mounted noexec, or the process has "
             "a glibc older than 2.34. `clrscope doctor {}` tells which, and the cure.",
             target.pid, folder.own_path(""), target.pid);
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

bool sees_same_file(const Target& target, const std::string& path) {
    std::error_code error;
    const Fd theirs = target.distant ? Fd() : target.root().open(path, O_PATH);
    return theirs && std::filesystem::equivalent(path, path_through(theirs), error);
}

void reject_native_aot(const Target& target) {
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
    fail("process {} runs .NET {}, which is not supported. Run it on .NET 8 to 11.", pid,
         version.empty() ? "5 or older" : version);
}

void reject_taken_main_slot(pid_t pid) {
    fail("another profiler, such as an APM agent, holds the main profiler slot of process {}, and "
         "--calls needs that. Start the process without it, or record without --calls.",
         pid);
}

void take_main_slot(const Target& target, const std::string& library) {
    const SocketFolder folder(target);
    const clr::HResult result = load_agent(target, folder, library, wire::kMainClass);
    if (result == clr::kProfilerAlreadyActive) {
        reject_taken_main_slot(target.pid);
    }
    if (!clr::succeeded(result)) {
        reject_attach(target, folder, result);
    }
}

void check_readable(const Target& target) {
    if (!target.is_readable()) {
        fail("permission denied: process {} belongs to {}{}. Run clrscope as {}root.", target.pid,
             target.user == geteuid() ? "" : "another user, ",
             target.user == geteuid() ? "you, but has privileges that you lack"
                                      : target.user_name(),
             target.user == geteuid() ? "" : "that user or as ");
    }
}

std::string check_recordable(const Target& target) {
    check_readable(target);
    return check_runtime(target);
}

Fd connect_to_agent(const Target& target) {
    check_readable(target);
    const std::string name = control_socket_name(target);
    const Fd turn = wait_for_turn(target);
    if (Fd resident = SocketFolder(target).connect(name)) {
        return resident;
    }
    check_runtime(target);
    const SocketFolder folder(target);
    const std::string library = find_agent_library();
    clr::HResult result = clr::kModuleNotFound;
    if (sees_same_file(target, library)) {
        result = load_agent(target, folder, library);
    }
    if (result == clr::kModuleNotFound) {
        result = load_agent(target, folder, LibraryCopy(library, folder).path());
    }
    Fd socket = folder.connect(name);
    if (!socket) {
        reject_attach(target, folder, result);
    }
    return socket;
}

} // namespace clrscope::capture
