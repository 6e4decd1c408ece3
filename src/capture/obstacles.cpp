#include "capture/obstacles.h"

#include "support/descriptors.h"
#include "support/text.h"

namespace clrscope::capture {
namespace {

// For the agent's sockets, its pipes and the files that it reads, and a few for the program.
constexpr uint64_t kAgentDescriptors = 12;

std::string thread_name(pid_t tid) {
    const std::string name = read_file(fmt::format("/proc/{}/comm", tid)).value_or("");
    return name.substr(0, name.rfind('\n'));
}

// A debugger stops the whole program at a signal, and each sample is one. A tracer such as strace
// passes signals on, and that of another clrscope is gone in a moment.
std::optional<Obstacle> find_debugger(const Target& target) {
    const pid_t tracer = target.distant ? 0 : tracer_of(target.pid);
    if (const std::string name = thread_name(tracer);
        tracer == 0 || !(contains(name, "gdb") || contains(name, "lldb"))) {
        return std::nullopt;
    }
    return Obstacle{"being debugged",
                    fmt::format("process {} is being traced by {}, and a debugger stops it at each "
                                "sample. Detach that debugger, and try again.",
                                target.pid, process_label(tracer))};
}

} // namespace

pid_t tracer_of(pid_t tid) {
    const auto values =
        status_values(read_file(fmt::format("/proc/{}/status", tid)).value_or(""), "TracerPid");
    return values.empty() ? 0 : std::stoi(values[0]);
}

std::string process_label(pid_t pid) {
    const auto process = Target::find(pid);
    return fmt::format("{} (pid {})", thread_name(pid), process ? process->pid : pid);
}

std::optional<Obstacle> find_obstacle(const Target& target) {
    if (const DescriptorUse use =
            target.distant ? DescriptorUse() : descriptor_shortage(target.pid, kAgentDescriptors);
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

} // namespace clrscope::capture
