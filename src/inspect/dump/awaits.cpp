// A task knows what goes on after it. An async stack starts at a pending method that no other one
// leads to, and follows those links.

#include "inspect/dump/tasks.h"
#include "process/stacks.h"

#include <absl/container/flat_hash_set.h>

namespace clrscope::inspect {
namespace {

using process::AsyncStack;

constexpr size_t kTasksShown = 5;

class Chains {
public:
    explicit Chains(Inspector& inspector) : inspector_(&inspector), tasks_(inspector) {
        for (const process::Thread& thread : inspector.known.process.threads) {
            if (thread.wait.kind == process::WaitKind::Task) {
                blocked_.emplace(thread.wait.object, thread.os_id);
            }
        }
    }

    // Marks what follows a box.
    void note(const Object& box) {
        for (std::vector<Object> open = Tasks::continuations(box); !open.empty();) {
            const Object next = open.back();
            open.pop_back();
            if (followers_.insert(next.address()).second) {
                std::ranges::copy(Tasks::continuations(next), std::back_inserter(open));
            }
        }
    }

    bool follows_another(const Object& box) const { return followers_.contains(box.address()); }
    bool is_shown(const Object& box) const { return shown_.contains(box.address()); }

    // Where several go on after one task, this follows the first that is in no stack yet.
    void add_stack(const Object& first) {
        AsyncStack stack;
        const Object awaited = Tasks::awaited(first);
        stack.awaited = bcl::holds_methods(awaited.type()) || awaited[Field::TaskAction]
                            ? tasks_.name_of_work(awaited)
                            : std::string(awaited.type());
        stack.is_reachable = inspector_->is_reachable(first);
        stack.is_ready = Tasks::is_ready(first);
        std::string key = stack.is_reachable ? "reachable" : "dead";
        process::add_to_key(stack.is_ready ? "ready" : "", key);
        process::add_to_key(stack.awaited, key);
        absl::flat_hash_set<Address> seen;
        add_blocked(awaited, stack);
        for (Object task = first; task && seen.insert(task.address()).second;) {
            shown_.insert(task.address());
            for (process::Frame& frame : tasks_.frames_of(task)) {
                process::add_to_key(frame, key);
                stack.frames.push_back(std::move(frame));
            }
            add_blocked(task, stack);
            const std::vector<Object> next = Tasks::continuations(task);
            const auto fresh =
                std::ranges::find_if(next, [&](const Object& each) { return !is_shown(each); });
            task = next.empty() ? Object() : (fresh != next.end() ? *fresh : next[0]);
        }
        const auto [entry, is_new] = numbers_.try_emplace(std::move(key), stacks_.size());
        const std::vector<uint32_t> blocked = std::exchange(stack.blocked_threads, {});
        AsyncStack& merged =
            is_new ? stacks_.emplace_back(std::move(stack)) : stacks_[entry->second];
        if (++merged.count <= kTasksShown) {
            merged.tasks.push_back(first.address());
        }
        std::ranges::copy_if(blocked, std::back_inserter(merged.blocked_threads),
                             [&](uint32_t thread) {
                                 return std::ranges::count(merged.blocked_threads, thread) == 0;
                             });
    }

    std::vector<AsyncStack> take() {
        std::ranges::stable_sort(stacks_, std::greater(), [](const AsyncStack& stack) {
            return std::pair(stack.is_reachable, stack.count);
        });
        return std::move(stacks_);
    }

private:
    void add_blocked(const Object& task, AsyncStack& stack) const {
        for (auto [at, end] = blocked_.equal_range(task.address()); task && at != end; ++at) {
            stack.blocked_threads.push_back(at->second);
        }
    }

    Inspector* inspector_;
    Tasks tasks_;
    std::multimap<Address, uint32_t> blocked_;
    absl::flat_hash_set<Address> followers_;
    absl::flat_hash_set<Address> shown_;
    std::map<std::string, size_t> numbers_;
    std::vector<AsyncStack> stacks_;
};

} // namespace

std::vector<AsyncStack> read_awaits(Inspector& inspector) {
    Chains chains(inspector);
    const std::vector<Object> boxes = Tasks(inspector).pending_methods();
    for (const Object& box : boxes) {
        chains.note(box);
    }
    for (const Object& box : boxes) {
        if (!chains.follows_another(box)) {
            chains.add_stack(box);
        }
    }
    // The other waiters of a shared task, and methods that await each other.
    for (const bool needs_shown_task : {true, false}) {
        for (const Object& box : boxes) {
            if (!chains.is_shown(box) &&
                (!needs_shown_task || chains.is_shown(Tasks::awaited(box)))) {
                chains.add_stack(box);
            }
        }
    }
    return chains.take();
}

} // namespace clrscope::inspect
