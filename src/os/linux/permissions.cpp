#include "os/permissions.h"

#include "os/linux/proc.h"

#include <linux/capability.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <fmt/format.h>

namespace clrscope::os {
namespace {

std::optional<long> kernel_setting(std::string_view name) {
    const auto text = read_file(fmt::format("/proc/sys/kernel/{}", name));
    return text ? std::optional(std::strtol(text->c_str(), nullptr, 10)) : std::nullopt;
}

bool has_capability(const std::string& status, unsigned number) {
    return (number_of(status, "CapEff:", 16) >> number) % 2 != 0;
}

// In a child, since a seccomp filter may kill for it.
bool is_ptrace_filtered() {
    const pid_t child = fork();
    if (child == 0) {
        _exit(ptrace(PTRACE_PEEKDATA, getpid(), nullptr, nullptr) < 0 && errno == ESRCH ? 0 : 1);
    }
    int status = 0;
    return waitpid(child, &status, 0) == child && status != 0;
}

} // namespace

uint64_t tick_rate() {
    timespec tick{};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return kSecond / std::max(to_nanos(tick), kMillisecond);
}

std::optional<Refusal> why_only_ticks(const Process& process) {
    constexpr long kStrictestThatAllows = 2;
    const std::string status = read_proc(process, "status");
    if (number_of(status, "Seccomp:") != 0) {
        return Refusal{
            "Perf events are not tried under a seccomp filter",
            "If you need more, start the container with --security-opt seccomp=unconfined."};
    }
    const auto paranoia = kernel_setting("perf_event_paranoid");
    if (!paranoia) {
        return Refusal{"This kernel has no perf events", "Record for longer instead."};
    }
    if (*paranoia > kStrictestThatAllows && !has_capability(status, CAP_SYS_ADMIN)) {
        return Refusal{fmt::format("kernel.perf_event_paranoid is {}", *paranoia),
                       "If you need more: sysctl kernel.perf_event_paranoid=2"};
    }
    return std::nullopt;
}

std::optional<Refusal> refusal_by_yama(long scope, bool may_trace_any) {
    if (scope <= 0 || (scope < 3 && may_trace_any)) {
        return std::nullopt;
    }
    // A process lets the runtime's own dump writer trace it, which counts only with scope 1.
    return Refusal{fmt::format("kernel.yama.ptrace_scope is {}", scope),
                   scope >= 3 ? "No capability lifts that, and it can be lowered only by a reboot. "
                                "Have the kernel write a core instead."
                              : "Run clrscope as root with CAP_SYS_PTRACE, or set `sysctl "
                                "kernel.yama.ptrace_scope=0` on the host.",
                   scope == 1};
}

std::optional<Refusal> why_no_tracing() {
    if (is_ptrace_filtered()) {
        return Refusal{"A seccomp filter forbids ptrace",
                       "Run clrscope with CAP_SYS_PTRACE (--cap-add SYS_PTRACE)."};
    }
    return refusal_by_yama(
        kernel_setting("yama/ptrace_scope").value_or(0),
        has_capability(read_file("/proc/self/status").value_or(""), CAP_SYS_PTRACE));
}

} // namespace clrscope::os
