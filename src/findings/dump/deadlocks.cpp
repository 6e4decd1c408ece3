#include "findings/dump/dump_findings.h"
#include "process/stacks.h"
#include "process/wait_graph.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::findings {
namespace {

using namespace process;

constexpr size_t kStepsShown = 8;

std::string step_text(const Process& process, const Dependency& step) {
    const Thread& waiter = *process.thread(step.waiter);
    const std::string start =
        fmt::format("{} waits{} for", label_of(process, step.waiter), in_own_frame(waiter.frames));
    const std::string holder = step.holder == step.waiter ? "it" : label_of(process, step.holder);
    if (step.lock == nullptr) {
        return waiter.wait.kind == WaitKind::Join
                   ? fmt::format("{} the end of {}", start, holder)
                   : fmt::format("{} a task that {} runs", start, holder);
    }
    const bool holds = std::ranges::count(step.lock->owners, step.holder, &Owner::thread) != 0;
    return fmt::format("{} {}, which {} {}", start, label_of(*step.lock), holder,
                       holds ? "holds" : "is first in line to write");
}

std::string others_text(size_t count) {
    return count == 0 ? ""
                      : fmt::format(" {} behind.", counted(count, "more thread") +
                                                       (count == 1 ? " waits" : " wait"));
}

void add_cycle(const Process& process, const WaitGraph& graph, const std::vector<Dependency>& cycle,
               Diagnoses& out) {
    std::vector<uint32_t> threads;
    std::vector<std::string> steps;
    bool has_timeout = false;
    for (const Dependency& step : cycle) {
        threads.push_back(step.waiter);
        has_timeout |= process.thread(step.waiter)->wait.has_timeout;
        if (steps.size() < kStepsShown) {
            steps.push_back(step_text(process, step));
        }
    }
    out.push_back(
        {"deadlock",
         fmt::format("Deadlock of {}: {}{}.{}{}", counted(cycle.size(), "thread"),
                     fmt::join(steps, "; "), cycle.size() > kStepsShown ? "; and so on" : "",
                     others_text(graph.stuck_behind(threads).size()),
                     has_timeout
                         ? " One of the waits has a time limit, and ends it when that is over."
                         : ""),
         threads, true});
}

} // namespace

void find_deadlocks(const Process& process, Diagnoses& out) {
    const WaitGraph graph(process);
    for (const auto& cycle : graph.cycles()) {
        add_cycle(process, graph, cycle, out);
    }
    for (const Lock& lock : process.locks) {
        if (!lock.waiters.empty() && std::ranges::any_of(lock.owners, &Owner::has_ended)) {
            const uint32_t first = lock.waiters[0];
            out.push_back({"abandoned-lock",
                           fmt::format("{} waits{} for {}, which a thread held when it ended.{} "
                                       "Release a lock in a `finally` block.",
                                       label_of(process, first),
                                       in_own_frame(process.thread(first)->frames), label_of(lock),
                                       others_text(lock.waiters.size() - 1 +
                                                   graph.stuck_behind(lock.waiters).size())),
                           lock.waiters, true});
        }
    }
}

} // namespace clrscope::findings
