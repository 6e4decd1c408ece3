#include "findings/dump/dump_findings.h"
#include "process/logical_stacks.h"
#include "process/stacks.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::findings {
namespace {

using namespace process;

constexpr size_t kStepsShown = 8;

// From one thread or method of the program to the next, past the library's own tasks.
struct CycleStep {
    Party waiter = 0;
    Party holder = 0;
    const Lock* lock = nullptr;
    bool is_posted = false;
};

std::vector<CycleStep> steps_of(const Process& process, std::vector<Dependency> cycle) {
    const auto is_shown = [&](const Dependency& each) {
        const PendingTask* task = process.pending.task(each.waiter);
        return task == nullptr
                   ? process.thread(each.waiter) != nullptr
                   : task->state != PendingTask::Running && own_frame_of(process, *task) != nullptr;
    };
    std::ranges::rotate(cycle, std::ranges::find_if(cycle, is_shown));
    std::vector<CycleStep> steps;
    for (const Dependency& each : cycle) {
        if (steps.empty() || is_shown(each)) {
            steps.push_back({each.waiter});
        }
        const PendingTask* task = process.pending.task(each.waiter);
        CycleStep& step = steps.back();
        step.holder = each.holder;
        step.lock = step.lock != nullptr ? step.lock : each.lock;
        step.is_posted = task != nullptr && task->state == PendingTask::Posted;
    }
    return steps;
}

std::string step_text(const Process& process, const CycleStep& step) {
    const Thread* thread = process.thread(step.waiter);
    const std::string waiter = label_of_party(process, step.waiter);
    const std::string start =
        thread != nullptr ? fmt::format("{} waits{} for", waiter, in_own_frame(thread->frames))
                          : waiter + " awaits";
    const std::string holder =
        step.holder == step.waiter ? "it" : label_of_party(process, step.holder);
    if (step.lock != nullptr && step.lock->kind == LockKind::Semaphore) {
        return fmt::format("{} {}, which {} holds (inferred)", start, label_of(*step.lock), holder);
    }
    if (step.lock != nullptr) {
        const bool holds =
            std::ranges::count(step.lock->owners, step.holder,
                               [](const Owner& each) { return Party{each.thread}; }) != 0;
        return fmt::format("{} {}, which {} {}", start, label_of(*step.lock), holder,
                           holds ? "holds" : "is first in line to write");
    }
    if (step.is_posted) {
        return fmt::format("{} can go on only on {}, whose SynchronizationContext it has captured",
                           waiter, label_of_party(process, step.holder));
    }
    if (thread != nullptr && !thread->wait.initialized_type.empty()) {
        return fmt::format("{} the type initializer of {}, which {} runs", start,
                           thread->wait.initialized_type, holder);
    }
    return thread != nullptr && thread->wait.kind == WaitKind::Join
               ? fmt::format("{} the end of {}", start, holder)
           : process.thread(step.holder) != nullptr
               ? fmt::format("{} a task that {} runs", start, holder)
           : thread != nullptr ? fmt::format("{} the task of {}", start, holder)
                               : fmt::format("{} {}", start, holder);
}

std::string_view cure_for(const Process& process, const std::vector<CycleStep>& steps) {
    if (std::ranges::any_of(steps, &CycleStep::is_posted)) {
        return " Await the task in place of .Result or .Wait(), or use ConfigureAwait(false) under "
               "it.";
    }
    const bool initializes = std::ranges::any_of(steps, [&](const CycleStep& step) {
        const Thread* thread = process.thread(step.waiter);
        return thread != nullptr && !thread->wait.initialized_type.empty();
    });
    return initializes ? " A static constructor must not wait for a thread that uses its type."
                       : "";
}

bool has_timeout(const Process& process, const std::vector<Dependency>& cycle) {
    return std::ranges::any_of(cycle, [&](const Dependency& each) {
        const Thread* thread = process.thread(each.waiter);
        const PendingTask* task = process.pending.task(each.waiter);
        return (thread != nullptr && thread->wait.has_timeout) ||
               (task != nullptr && task->has_timeout);
    });
}

// Cycles of tasks that stand at the same places.
struct LikeCycles {
    std::vector<Dependency> first;
    std::vector<Party> parties;
    size_t count = 0;
};

Diagnosis diagnosis_of(const Process& process, const WaitGraph& graph, const LikeCycles& cycles) {
    const std::vector<CycleStep> steps = steps_of(process, cycles.first);
    Diagnosis found{"deadlock", "", {}, true};
    std::vector<std::string> texts;
    size_t methods = 0;
    for (const CycleStep& step : steps) {
        if (process.thread(step.waiter) != nullptr) {
            found.threads.push_back(static_cast<uint32_t>(step.waiter));
        } else if (++methods; step.lock != nullptr || step.is_posted) {
            found.tasks.push_back(step.waiter);
            found.progress += std::hash<std::string>()(label_of_party(process, step.waiter));
        }
        if (texts.size() < kStepsShown) {
            texts.push_back(step_text(process, step));
        }
    }
    std::vector<std::string> members{
        found.threads.empty() ? "" : counted(found.threads.size(), "thread"),
        methods == 0 ? "" : counted(methods, "async method")};
    std::erase(members, "");
    const Sufferers sufferers(process, graph, cycles.parties);
    const auto others = std::ranges::count_if(sufferers.threads, [&](uint32_t each) {
        return std::ranges::count(found.threads, each) == 0;
    });
    found.message = fmt::format(
        "Deadlock of {}: {}{}.{}{}{}{}", fmt::join(members, " and "), fmt::join(texts, "; "),
        steps.size() > kStepsShown ? "; and so on" : "",
        cycles.count > 1 ? fmt::format(" There are {} such cycles.", format_count(cycles.count))
                         : "",
        behind_text(static_cast<size_t>(others), sufferers),
        has_timeout(process, cycles.first)
            ? " One of the waits has a time limit, and ends it when that is over."
            : "",
        cure_for(process, steps));
    return found;
}

} // namespace

void find_deadlocks(const Process& process, const WaitGraph& graph, Diagnoses& out) {
    std::map<std::multiset<Party>, LikeCycles> by_places;
    for (const auto& cycle : graph.cycles()) {
        std::multiset<Party> places;
        for (const Dependency& each : cycle) {
            const PendingTask* task = process.pending.task(each.waiter);
            places.insert(task != nullptr                          ? ~Party{task->place}
                          : process.thread(each.waiter) != nullptr ? each.waiter
                                                                   : 0);
        }
        LikeCycles& like = by_places[places];
        like.first = like.count++ == 0 ? cycle : like.first;
        std::ranges::transform(cycle, std::back_inserter(like.parties), &Dependency::waiter);
    }
    for (const auto& entry : by_places) {
        out.push_back(diagnosis_of(process, graph, entry.second));
    }
    for (const Lock& lock : process.locks) {
        if (!lock.waiters.empty() && std::ranges::any_of(lock.owners, &Owner::has_ended)) {
            const uint32_t first = lock.waiters[0];
            const Sufferers sufferers(process, graph, {lock.waiters.begin(), lock.waiters.end()});
            out.push_back({"abandoned-lock",
                           fmt::format("{} waits{} for {}, which a thread held when it ended.{} "
                                       "Release a lock in a `finally` block.",
                                       label_of(process, first),
                                       in_own_frame(process.thread(first)->frames), label_of(lock),
                                       behind_text(sufferers.threads.size() -
                                                       static_cast<size_t>(std::ranges::count(
                                                           sufferers.threads, first)),
                                                   sufferers)),
                           lock.waiters, true});
        }
    }
}

} // namespace clrscope::findings
