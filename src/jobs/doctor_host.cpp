#include "jobs/doctor.h"
#include "os/permissions.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"
#include "target/diagnostics.h"
#include "target/discovery.h"
#include "target/libraries.h"

namespace clrscope::jobs {
namespace {

Check check_launch() {
    try {
        const os::Listener listener;
        const std::string library = target::find_agent_library();
        if (const std::string variable = target::disabling_variable(own_variable);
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
    const target::ProcessList list = target::list_dotnet_processes();
    const auto ready = static_cast<size_t>(
        std::ranges::count(list.processes, "", &target::DotnetProcess::obstacle));
    const std::string seen =
        fmt::format("{} can be recorded", counted(ready, ".NET process", "es"));
    if (list.unreadable_hosts != 0) {
        return {kAttachCheck, Check::Limited,
                fmt::format("{}, and not {} of other users.", seen, list.unreadable_hosts),
                kIsWindows
                    ? "Run clrscope as their user, and as an administrator if they run as one."
                    : "Run clrscope as their user, or as root with CAP_SYS_PTRACE."};
    }
    if (ready != list.processes.size()) {
        return {kAttachCheck, Check::Limited,
                fmt::format("{}, and {} cannot.", seen, list.processes.size() - ready),
                "`clrscope ps` lists them, and `clrscope doctor PID` tells why."};
    }
    return {kAttachCheck, Check::Works, seen + ".",
            ready != 0 || kIsWindows
                ? ""
                : "For one in another container, share its PID namespace, or a volume that "
                  "is the TMPDIR of both."};
}

} // namespace

Check check_high_rates(const os::Process& process) {
    const uint64_t rate = os::tick_rate();
    const std::string name = fmt::format("--rate over {}", rate);
    if (const auto refusal = os::why_only_ticks(process)) {
        return {name, Check::Limited,
                fmt::format("{}, so CPU samples come at the kernel's tick, {} times a second, and "
                            "can miss or favour a loop that runs at a fixed rate.",
                            refusal->cause, rate),
                refusal->fix};
    }
    return {name, Check::Works, "Perf events are allowed. They also suit loops at a fixed rate."};
}

Check check_tracing() {
    if (const auto refusal = os::why_no_tracing()) {
        return {"dump", Check::Limited,
                refusal->cause + ", so the runtime is asked to write a core. That is slow" +
                    (refusal->spares_runtime ? "." : ", and fails under the same ban."),
                refusal->fix + " Snapshots and `heap` work without it."};
    }
    return {"dump", Check::Works, "A live process can be stopped and read."};
}

std::vector<Check> check_host() {
    if (kIsWindows) {
        return {check_launch(),
                check_attach(),
                check_tracing(),
                {"--cpu, --wall", Check::Limited, "They have been tested under Wine only.",
                 "`clrscope doctor --self-test` tells whether they are right here."}};
    }
    return {check_launch(), check_attach(), check_high_rates(os::Process::own()), check_tracing()};
}

} // namespace clrscope::jobs
