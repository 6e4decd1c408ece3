#include "target/obstacles.h"

#include "os/descriptors.h"
#include "support/text.h"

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

} // namespace clrscope::target
