// Waits that are in no cycle, and still hold up threads or requests.

#include "findings/dump/dump_findings.h"
#include "process/logical_stacks.h"
#include "process/stacks.h"
#include "support/text.h"
#include <ranges>

namespace clrscope::findings {
namespace {

using namespace process;

// " in Shop.Bank.Transfer (Bank.cs:12)", or nothing.
std::string in_calling_frame(const Stack& frames) {
    const Frame* frame = newest_calling_frame(frames);
    return frame != nullptr ? " in " + place_of(*frame) : "";
}

class StuckAwaits {
public:
    StuckAwaits(const Process& process, const WaitGraph& graph, Diagnoses& out)
        : process_(&process), graph_(&graph), out_(&out) {
        for (const auto& cycle : graph_->cycles()) {
            std::vector<Party> parties;
            std::ranges::transform(cycle, std::back_inserter(parties), &Dependency::waiter);
            explain(parties);
        }
    }

    void add_forsaken() {
        std::map<uint32_t, std::vector<Party>> by_place;
        for (const PendingTask& task : process_->pending.tasks) {
            if (task.state == PendingTask::Forsaken) {
                by_place[task.place].push_back(task.address);
            }
        }
        for (const auto& [place, tasks] : by_place) {
            const Sufferers sufferers(*process_, *graph_, tasks);
            if (!sufferers.empty()) {
                add("stuck-await", tasks, sufferers, place,
                    fmt::format(
                        "{} awaits a task that nothing can complete: no code has its "
                        "TaskCompletionSource any more.{} Complete the source on every path, "
                        "also on failure and on cancellation.",
                        label_of_party(*process_, tasks[0]),
                        behind_text(sufferers.threads.size(), sufferers)));
            }
        }
    }

    void add_pools() {
        std::map<std::string, std::vector<Party>> by_caller;
        for (const Request& request : process_->pending.requests) {
            const LogicalStack stack = logical_stack_of(*process_, request.party);
            if (pool_wait_in(stack.frames) != nullptr) {
                by_caller[in_calling_frame(stack.frames)].push_back(stack.innermost);
            }
        }
        for (const auto& [caller, parties] : by_caller) {
            const Sufferers sufferers(*process_, *graph_, parties);
            if (!sufferers.requests.empty()) {
                add("pool-exhausted", parties, sufferers, std::hash<std::string>()(caller),
                    fmt::format("A pool of database connections is exhausted: a connection is "
                                "awaited{}.{} Dispose of "
                                "each connection on every path. `clrscope run --io` names the "
                                "lines that keep them.",
                                caller, behind_text(sufferers.threads.size(), sufferers)));
            }
        }
    }

    void add_semaphore(const Lock& lock) {
        const Party next = !lock.queued_tasks.empty() ? lock.queued_tasks[0]
                           : lock.waiters.empty()     ? 0
                                                      : lock.waiters[0];
        if (lock.kind != LockKind::Semaphore || lock.free_count != 0 || next == 0 ||
            explained_.contains(next)) {
            return;
        }
        const Holders& holders = lock.holders;
        const Sufferers sufferers(*process_, *graph_, {lock.object.address});
        const bool is_lost =
            holders.is_used_as_lock && holders.parties.empty() && !holders.may_be_a_thread;
        if (!is_lost &&
            (sufferers.requests.empty() || (holders.parties.empty() && !holders.is_used_as_lock))) {
            return;
        }
        const Party waiter = own_waiter_of(next);
        add("stuck-await", {waiter}, sufferers, next,
            fmt::format("{} is exhausted, and {} for it{}.{} {}", label_of(lock),
                        counted(lock.waiter_count, "call") +
                            (lock.waiter_count == 1 ? " waits" : " wait"),
                        in_calling_frame(logical_stack_of(*process_, waiter).frames),
                        behind_text(sufferers.threads.size(), sufferers), holders_text(holders)));
        if (!is_lost && process_->origin.source == heap::Source::Core) {
            out_->back().message += " A dump shows one moment, so the queue may still be moving.";
        }
        if (!holders.parties.empty()) {
            out_->back().tasks.push_back(holders.parties[0]);
        }
    }

private:
    void explain(const std::vector<Party>& parties) {
        const std::vector<Party> behind = graph_->stuck_behind(parties);
        explained_.insert(parties.begin(), parties.end());
        explained_.insert(behind.begin(), behind.end());
    }

    void add(std::string kind, const std::vector<Party>& parties, const Sufferers& sufferers,
             uint64_t progress, std::string message) {
        explain(parties);
        out_->push_back({std::move(kind),
                         std::move(message),
                         sufferers.threads,
                         true,
                         progress,
                         true,
                         {parties[0]}});
    }

    // The nearest that has a frame of the program.
    Party own_waiter_of(Party first) const {
        std::vector<Party> all = graph_->stuck_behind({first});
        all.insert(all.begin(), first);
        const auto own = std::ranges::find_if(all, [&](Party each) {
            return newest_calling_frame(logical_stack_of(*process_, each).frames) != nullptr;
        });
        return own != all.end() ? *own : first;
    }

    std::string holders_text(const Holders& holders) const {
        constexpr size_t kShown = 3;
        std::map<std::string, size_t> counts;
        for (const Party holder : holders.parties) {
            const LogicalStack stack = logical_stack_of(*process_, holder);
            const std::string awaited = awaited_text(*process_, stack);
            ++counts[fmt::format("{}{}", awaited.empty() ? "running" : "waiting (" + awaited + ")",
                                 in_calling_frame(stack.frames))];
        }
        std::vector<std::string> parts;
        for (const auto& [text, count] : counts | std::views::take(kShown)) {
            parts.push_back(
                fmt::format("{} {}", count == 1 ? "1 is" : format_count(count) + " are", text));
        }
        return !parts.empty()            ? fmt::format("Of those that hold it (inferred), {}.",
                                                       fmt::join(parts, ", and "))
               : holders.may_be_a_thread ? "It is not known who holds it."
                                         : "No method seems to hold it, so a Release was probably "
                                           "missed. Release it in a `finally` block.";
    }

    const Process* process_;
    const WaitGraph* graph_;
    Diagnoses* out_;
    std::set<Party> explained_;
};

} // namespace

void find_stuck_awaits(const Process& process, const WaitGraph& graph, Diagnoses& out) {
    StuckAwaits stuck(process, graph, out);
    // With roots missing, a source can seem to be out of reach.
    if (process.gaps.empty()) {
        stuck.add_forsaken();
    }
    stuck.add_pools();
    for (const Lock& lock : process.locks) {
        stuck.add_semaphore(lock);
    }
}

} // namespace clrscope::findings
