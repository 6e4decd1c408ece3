#include "findings/finding.h"
#include "profile/thread_pool.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::findings {

void find_starvation(const profile::Analysis& analysis, std::vector<Finding>& out) {
    using namespace profile;
    constexpr Nanos kLeastWorthSaying = 500 * kMillisecond;
    constexpr Nanos kShortestBurst = 300 * kMillisecond;
    constexpr size_t kMostNamed = 2;
    for (const PoolUse& use : pool_use(analysis)) {
        // A short burst counts too, if it is the program's own code that blocks.
        const Nanos period = use.states.back()->time - use.states.front()->time;
        const bool is_own =
            !use.blockers.empty() &&
            own_category(analysis.profile,
                         analysis.profile.functions[use.blockers[0].site.function]) ==
                Category::User;
        if (use.starved < (is_own ? kShortestBurst : std::max(kLeastWorthSaying, period / 10))) {
            continue;
        }
        std::vector<std::string> places;
        for (const PoolUse::Blocked& each : use.blockers) {
            if (places.empty() || (places.size() < kMostNamed && each.time >= use.blocked / 10)) {
                places.push_back(fmt::format(
                    "{} was {} in {}", format_share(each.time, use.blocked),
                    kBlockerNames[index_of(each.blocker)], place_of(analysis.profile, each.site)));
            }
        }
        const Blocker blocker = use.blockers.front().blocker;
        out.push_back(at_site(
            analysis.profile, use.blockers.front().site,
            {"thread-pool-starvation",
             fmt::format(
                 "The thread pool starved for {}: up to {} waited while its workers were "
                 "blocked, and it added {}. Of their blocked time, {}. {} `--metric wall` shows "
                 "the stacks.",
                 format_time(use.starved), counted(use.most_queued, "work item"),
                 counted(use.injected, "thread"), fmt::join(places, " and "),
                 blocker == Blocker::Task
                     ? "That is sync over async: await the task there."
                     : "Await there instead, or give that work threads of its own."),
             // A lock that blocks the workers is the cause, and comes first.
             is_lock(blocker) ? use.starved : use.blocked}));
    }
}

} // namespace clrscope::findings
