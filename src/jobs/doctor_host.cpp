#include "capture/diagnostics.h"
#include "capture/discovery.h"
#include "capture/libraries.h"
#include "capture/spawn.h"
#include "jobs/doctor.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"

#include <dlfcn.h>
#include <linux/capability.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

namespace clrscope::jobs {
namespace {

std::optional<long> setting(std::string_view name) {
    const auto text = read_file(fmt::format("/proc/sys/{}", name));
    return text ? std::optional(std::strtol(text->c_str(), nullptr, 10)) : std::nullopt;
}

bool has_capability(const std::string& status, unsigned number) {
    const auto values = capture::status_values(status, "CapEff");
    return !values.empty() && (std::strtoull(values[0].c_str(), nullptr, 16) >> number) % 2 != 0;
}

std::string own_status() {
    return read_file("/proc/self/status").value_or("");
}

Check check_launch() {
    try {
        const capture::Listener listener;
        const std::string library = capture::find_agent_library();
        if (const std::string variable = capture::disabling_variable(own_variable);
            !variable.empty()) {
            return {"run", Check::Fails,
                    variable + " keeps every profiler out of the programs that start here.",
                    "Unset it."};
        }
        return {"run", Check::Works, fmt::format("The agent is {}.", library)};
    } catch (const Error& error) {
        return {"run", Check::Fails, "clrscope cannot start a program with its agent.",
                error.what()};
    }
}

Check check_attach() {
    const capture::ProcessList list = capture::list_dotnet_processes();
    const auto ready = static_cast<size_t>(
        std::ranges::count(list.processes, "", &capture::DotnetProcess::obstacle));
    const std::string seen =
        fmt::format("{} can be recorded", counted(ready, ".NET process", "es"));
    if (list.unreadable_hosts != 0) {
        return {"record, watch", Check::Limited,
                fmt::format("{}, and not {} of other users.", seen, list.unreadable_hosts),
                "Run clrscope as their user, or as root with CAP_SYS_PTRACE."};
    }
    if (ready != list.processes.size()) {
        return {"record, watch", Check::Limited,
                fmt::format("{}, and {} cannot.", seen, list.processes.size() - ready),
                "`clrscope ps` lists them, and `clrscope doctor PID` tells why."};
    }
    return {"record, watch", Check::Works, seen + ".",
            ready != 0 ? ""
                       : "For one in another container, share its PID namespace, or a volume that "
                         "is the TMPDIR of both."};
}

Check check_servers() {
    if (dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL) == nullptr) {
        return {"servers", Check::Fails,
                "ClickHouse, Pyroscope, OTLP and symbol servers need libcurl.so.4.",
                "Install libcurl, or use the tarball, which has it."};
    }
    return {"servers", Check::Works,
            "libcurl is there for ClickHouse, Pyroscope, OTLP and symbol servers."};
}

} // namespace

Check check_high_rates(const std::string& status) {
    constexpr long kStrictestThatAllows = 2;
    timespec tick{};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    const uint64_t rate = kSecond / std::max(to_nanos(tick), kMillisecond);
    const std::string name = fmt::format("--rate over {}, loops at a fixed rate", rate);
    const std::string effect =
        fmt::format(", so CPU samples come at the kernel's tick, {} times a second.", rate);
    const auto paranoia = setting("kernel/perf_event_paranoid");
    if (const auto mode = capture::status_values(status, "Seccomp");
        !mode.empty() && mode[0] != "0") {
        return {name, Check::Limited, "Perf events are not tried under a seccomp filter" + effect,
                "If you need more, start the container with --security-opt seccomp=unconfined."};
    }
    if (!paranoia) {
        return {name, Check::Limited, "This kernel has no perf events" + effect,
                "Record for longer instead."};
    }
    if (*paranoia > kStrictestThatAllows && !has_capability(status, CAP_SYS_ADMIN)) {
        return {name, Check::Limited,
                fmt::format("kernel.perf_event_paranoid is {}{}", *paranoia, effect),
                "If you need more: sysctl kernel.perf_event_paranoid=2"};
    }
    return {name, Check::Works, "Perf events are allowed."};
}

// In a child, since a seccomp filter may kill for it.
Check check_tracing() {
    const std::string name = "dump";
    const pid_t child = fork();
    if (child == 0) {
        _exit(ptrace(PTRACE_PEEKDATA, getpid(), nullptr, nullptr) < 0 && errno == ESRCH ? 0 : 1);
    }
    int status = 0;
    const bool is_filtered = waitpid(child, &status, 0) == child && status != 0;
    const long scope = setting("kernel/yama/ptrace_scope").value_or(0);
    if (!is_filtered &&
        (scope == 0 || (scope < 3 && has_capability(own_status(), CAP_SYS_PTRACE)))) {
        return {name, Check::Works, "A live process can be stopped and read."};
    }
    return {name, Check::Limited,
            fmt::format("{}, so the runtime is asked to write a core. That is slow, and fails "
                        "under the same ban.",
                        is_filtered ? "A seccomp filter forbids ptrace"
                                    : fmt::format("kernel.yama.ptrace_scope is {}", scope)),
            "Run clrscope with CAP_SYS_PTRACE (--cap-add SYS_PTRACE). Snapshots and `heap` work "
            "without it."};
}

std::vector<Check> check_host() {
    return {check_launch(), check_attach(), check_high_rates(own_status()), check_tracing(),
            check_servers()};
}

} // namespace clrscope::jobs
