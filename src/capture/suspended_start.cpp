#include "capture/suspended_start.h"

#include "base/unix_socket.h"
#include "capture/diagnostics.h"
#include "capture/link.h"
#include "support/error.h"
#include "support/text.h"

#include <fcntl.h>

#include <filesystem>
#include <thread>

namespace clrscope::capture {
namespace {

// The runtime tries a port twice a second.
constexpr Nanos kResumeLimit = 3 * kSecond;

std::string runtime_variable(const Target& target, const std::string& name) {
    return target.variable("DOTNET_" + name)
        .value_or(target.variable("COMPlus_" + name).value_or(""));
}

bool suspends_on_own_socket(const Target& target) {
    return std::strtoul(runtime_variable(target, "DefaultDiagnosticPortSuspend").c_str(), nullptr,
                        16) != 0;
}

// The paths that the runtime connects to and waits on. An entry is PATH[,TAG]...
std::vector<std::string> suspending_ports(const Target& target) {
    std::vector<std::string> paths;
    for (const std::string& entry : split(runtime_variable(target, "DiagnosticPorts"), ';')) {
        const std::string path = entry.substr(0, entry.find(','));
        const std::string tags = to_lower(entry.substr(path.size()));
        if (!path.empty() && !contains(tags, "nosuspend") && !contains(tags, "listen")) {
            paths.push_back(path);
        }
    }
    return paths;
}

// The runtime starts this thread soon after its wait.
bool has_finalizer_thread(const Target& target) {
    std::error_code error;
    for (std::filesystem::directory_iterator item(target.proc_path("task"), error);
         item != end(item); item.increment(error)) {
        if (read_file(item->path() / "comm") == ".NET Finalizer\n") {
            return true;
        }
    }
    return false;
}

void resume_through_port(const Target& target, const std::filesystem::path& path) {
    const Fd folder = target.open(path.parent_path(), O_PATH | O_DIRECTORY);
    const std::string name = path.filename();
    // This fails if a tool has the port.
    const Fd port = listen_unix(
        unix_address(fmt::format("{}/{}", path_through(folder), name)).value_or(sockaddr_un{}));
    if (!port) {
        return;
    }
    static_cast<void>(fchownat(folder.get(), name.c_str(), target.user, static_cast<gid_t>(-1),
                               AT_SYMLINK_NOFOLLOW) == 0);
    // Other processes may wait on the same port. They would come again at once if it hung up.
    std::vector<Fd> callers;
    for (const Nanos deadline = monotonic_now() + kResumeLimit;
         monotonic_now() < deadline && wait_readable(port, deadline);) {
        const Fd& caller =
            callers.emplace_back(accept4(port.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (const auto peer = peer_of(caller); peer && peer->pid == target.pid) {
            skip_introduction(caller, kResumeLimit);
            ask_to_resume(caller, kResumeLimit);
            break;
        }
    }
    unlinkat(folder.get(), name.c_str(), 0);
}

} // namespace

bool waits_to_start(const Target& target) {
    return !target.distant &&
           (suspends_on_own_socket(target) || !suspending_ports(target).empty()) &&
           !has_finalizer_thread(target);
}

void reject_waiting(const Target& target) {
    const auto ports = suspending_ports(target);
    if (ports.empty()) {
        fail("process {0} has not started yet: DOTNET_DefaultDiagnosticPortSuspend makes it wait "
             "for a diagnostic tool. `clrscope record {0}` lets it start.",
             target.pid);
    }
    fail("process {0} has not started yet: DOTNET_DiagnosticPorts makes it wait for a diagnostic "
         "tool at {1}. Have that tool resume it; if nothing is at that path, `clrscope record {0}` "
         "does.",
         target.pid, ports[0]);
}

void let_start(const Target& target) {
    if (suspends_on_own_socket(target)) {
        ask_to_resume(SocketFolder(target).connect_to_diagnostics(), kResumeLimit);
    }
    for (const std::string& path : suspending_ports(target)) {
        resume_through_port(target, path);
    }
    const Nanos deadline = monotonic_now() + kResumeLimit;
    while (waits_to_start(target) && target.is_alive()) {
        if (monotonic_now() > deadline) {
            reject_waiting(target);
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

} // namespace clrscope::capture
