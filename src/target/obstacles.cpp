#include "target/obstacles.h"

#include "os/descriptors.h"
#include "support/error.h"
#include "support/text.h"
#include "target/diagnostics.h"

#include <thread>

namespace clrscope::target {
namespace {

// For the agent's sockets, its pipes and the files that it reads, and a few for the program.
constexpr uint64_t kAgentDescriptors = 12;

// A debugger stops the whole program at a signal, and each sample is one. A tracer such as strace
// passes signals on, and that of another clrscope is gone in a moment.
std::optional<Obstacle> find_debugger(const os::Process& target) {
    const pid_t tracer = target.socket_only ? 0 : os::tracer_of(target.pid);
    if (const std::string name = os::process_name(tracer);
        tracer == 0 || !(contains(name, "gdb") || contains(name, "lldb"))) {
        return std::nullopt;
    }
    return Obstacle{"being debugged",
                    fmt::format("process {} is being traced by {}, and a debugger stops it at each "
                                "sample. Detach that debugger, and try again.",
                                target.pid, os::process_label(tracer))};
}

// The runtime tries a port twice a second.
constexpr Nanos kResumeLimit = 3 * kSecond;

std::string runtime_variable(const os::Process& target, const std::string& name) {
    return target.variable("DOTNET_" + name)
        .value_or(target.variable("COMPlus_" + name).value_or(""));
}

bool suspends_on_own_socket(const os::Process& target) {
    return std::strtoul(runtime_variable(target, "DefaultDiagnosticPortSuspend").c_str(), nullptr,
                        16) != 0;
}

// The paths that the runtime connects to and waits on. An entry is PATH[,TAG]...
std::vector<std::string> suspending_ports(const os::Process& target) {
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
bool has_finalizer_thread(const os::Process& target) {
    return std::ranges::any_of(target.thread_ids(), [&](pid_t tid) {
        return target.thread_name(tid) == ".NET Finalizer";
    });
}

} // namespace

std::optional<Obstacle> find_obstacle(const os::Process& target) {
    if (const os::DescriptorUse use = os::descriptor_shortage(target, kAgentDescriptors);
        use.limit != 0) {
        return Obstacle{"out of files",
                        fmt::format("process {0} has too few file descriptors left: {1} of its {2} "
                                    "are open, and the agent needs {3}. Raise its limit with "
                                    "`prlimit --pid {0} --nofile={4}:`; `ls -l /proc/{0}/fd` shows "
                                    "what it has open.",
                                    target.pid, use.open, use.limit, kAgentDescriptors,
                                    2 * use.limit)};
    }
    return find_debugger(target);
}

bool waits_to_start(const os::Process& target) {
    return !target.socket_only &&
           (suspends_on_own_socket(target) || !suspending_ports(target).empty()) &&
           !has_finalizer_thread(target);
}

void reject_waiting(const os::Process& target) {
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

void let_start(const os::Process& target) {
    if (suspends_on_own_socket(target)) {
        ask_to_resume(connect_to_diagnostics(os::SocketFolder(target)), kResumeLimit);
    }
    for (const std::string& path : suspending_ports(target)) {
        os::serve_once(target, path, monotonic_now() + kResumeLimit, [](const Fd& runtime) {
            skip_introduction(runtime, kResumeLimit);
            ask_to_resume(runtime, kResumeLimit);
        });
    }
    const Nanos deadline = monotonic_now() + kResumeLimit;
    while (waits_to_start(target) && target.is_alive()) {
        if (monotonic_now() > deadline) {
            reject_waiting(target);
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

} // namespace clrscope::target
