#include "profile/thread_pool.h"

namespace clrscope::profile {
namespace {

class StarvationSearch {
public:
    explicit StarvationSearch(const Analysis& analysis)
        : analysis_(&analysis), history_(analysis.profile), blocking_(analysis.profile) {}

    void add_to(PoolUse& use) {
        std::vector<ThreadId> workers;
        analysis_->profile.threads.for_each([&](ThreadId id, const Thread& thread) {
            if (thread.process == use.process && thread.name == kPoolThread) {
                workers.push_back(id);
            }
        });
        std::map<StackId, Nanos> stacks;
        for (size_t index = 1; index < use.states.size(); ++index) {
            const PoolState& before = *use.states[index - 1];
            const PoolState& after = *use.states[index];
            const Span span{before.time, after.time};
            // A collection blocks them all.
            if (before.queued == 0 || after.queued == 0 ||
                elapsed(before.suspended, after.suspended) > span.length() / 2) {
                continue;
            }
            if (const Nanos blocked = add_if_most_are_blocked(workers, span, stacks);
                blocked != 0) {
                use.starved += span.length();
                use.blocked += blocked;
            }
        }
        use.blockers = by_site(stacks);
    }

private:
    Nanos add_if_most_are_blocked(const std::vector<ThreadId>& workers, Span span,
                                  std::map<StackId, Nanos>& stacks) {
        std::vector<std::pair<StackId, Nanos>> found;
        Nanos blocked = 0;
        Nanos all = 0;
        for (const ThreadId worker : workers) {
            history_.for_each_in(worker, span, [&](const Sample& sample, Nanos time) {
                if (!sample.blocked) {
                    all += time;
                } else if (blocking_.of(sample.stack).blocker != Blocker::PoolIdle) {
                    all += time;
                    blocked += time;
                    found.emplace_back(sample.stack, time);
                }
            });
        }
        if (blocked < std::max(all, span.length()) / 4 * 3) {
            return 0;
        }
        for (const auto& [stack, time] : found) {
            stacks[stack] += time;
        }
        return blocked;
    }

    std::vector<PoolUse::Blocked> by_site(const std::map<StackId, Nanos>& stacks) {
        std::map<std::pair<Site, Blocker>, PoolUse::Blocked> merged;
        for (const auto& [stack, time] : ranked(stacks, std::identity{})) {
            const PoolUse::Blocked own{analysis_->sites.of(stack).line_alone(),
                                       blocking_.of(stack).blocker, 0, stack};
            merged.try_emplace({own.site, own.blocker}, own).first->second.time += time;
        }
        std::vector<PoolUse::Blocked> rows;
        for (const auto& [key, row] : ranked(merged, &PoolUse::Blocked::time)) {
            rows.push_back(row);
        }
        return rows;
    }

    const Analysis* analysis_;
    History history_;
    Blocking blocking_;
};

} // namespace

std::vector<PoolUse> pool_use(const Analysis& analysis) {
    std::map<ProcessId, PoolUse> by_process;
    for (const PoolState& state : analysis.profile.pool_states) {
        if (state.time < analysis.selection.from || state.time >= analysis.selection.to ||
            !std::ranges::binary_search(analysis.selection.processes, state.process)) {
            continue;
        }
        PoolUse& use = by_process[state.process];
        // A thread ends only after 20 s without work, so none hides another's start.
        const uint32_t before = use.states.empty() ? state.threads : use.states.back()->threads;
        use.process = state.process;
        use.states.push_back(&state);
        use.injected += state.threads > before ? state.threads - before : 0;
        use.most_threads = std::max(use.most_threads, state.threads);
        use.most_queued = std::max(use.most_queued, state.queued);
    }
    std::optional<StarvationSearch> search;
    std::vector<PoolUse> uses;
    for (auto& [process, use] : by_process) {
        if (use.most_queued != 0) {
            (search ? *search : search.emplace(analysis)).add_to(use);
        }
        uses.push_back(std::move(use));
    }
    return uses;
}

} // namespace clrscope::profile
