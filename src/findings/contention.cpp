#include "profile/contention.h"

#include "findings/finding.h"
#include "support/text.h"

#include <fmt/format.h>

#include <set>

namespace clrscope::findings {
namespace {

using namespace profile;

constexpr Nanos kLeastContention = 200 * kMillisecond;
constexpr size_t kMostLocks = 3;

Finding deadlock_of(const Analysis& analysis, const std::vector<const Waited*>& cycle) {
    const Profile& profile = analysis.profile;
    std::vector<std::string> steps;
    Nanos shortest = UINT64_MAX;
    for (size_t index = 0; index < cycle.size(); ++index) {
        const Waited& wait = *cycle[index];
        shortest = std::min(shortest, wait.span.length());
        steps.push_back(fmt::format(
            "{} waits in {} for a {} that {} holds", describe(profile.threads[wait.thread]),
            place_of(profile, analysis.sites.of(wait.stack)), kBlockerNames[index_of(wait.blocker)],
            describe(profile.threads[cycle[(index + 1) % cycle.size()]->thread])));
    }
    return at_site(
        profile, analysis.sites.of(cycle[0]->stack),
        {"deadlock",
         fmt::format("Deadlock, for the last {}: {}. Take these locks in one order everywhere.",
                     format_time(shortest), fmt::join(steps, "; ")),
         kFatal});
}

Finding possible_deadlock(const Analysis& analysis, const std::vector<const Waited*>& waits) {
    const Profile& profile = analysis.profile;
    std::vector<std::string> steps;
    for (const Waited* wait : std::span(waits).first(std::min(waits.size(), kMostLocks))) {
        steps.push_back(fmt::format("{} in {}", describe(profile.threads[wait->thread]),
                                    place_of(profile, analysis.sites.of(wait->stack))));
    }
    return at_site(
        profile, analysis.sites.of(waits[0]->stack),
        {"possible-deadlock",
         fmt::format("{} waited for a lock throughout the recording, and never got it: {}{}. That "
                     "is a deadlock, or a lock that is not released. `clrscope dump analyze` "
                     "names the lock owners.",
                     counted(waits.size(), "thread"), fmt::join(steps, "; "),
                     waits.size() > steps.size() ? "; and others" : ""),
         kFatal});
}

std::string holders_of(const Profile& profile, const WaitSite& site) {
    if (site.holders.empty()) {
        return "The lock owner is not known.";
    }
    const WaitSite::Holder& first = site.holders.front();
    const std::string who = describe(profile.threads[first.thread]);
    const auto activity =
        std::ranges::find_if(site.activities, [&](const WaitSite::Activity& each) {
            return own_category(profile, profile.functions[each.site.function]) != Category::Agent;
        });
    return fmt::format(
        "It was owned by {}{}.",
        site.holders.size() == 1
            ? who
            : fmt::format("{}, most of all {}", counted(site.holders.size(), "thread"), who),
        activity == site.activities.end() ? "" : ", mostly while " + describe(profile, *activity));
}

} // namespace

void find_deadlocks_and_contention(const Analysis& analysis, std::vector<Finding>& out) {
    std::set<Site> deadlocked;
    for (const auto& cycle : deadlocks(analysis)) {
        out.push_back(deadlock_of(analysis, cycle));
        for (const Waited* wait : cycle) {
            deadlocked.insert(analysis.sites.of(wait->stack).line_alone());
        }
    }
    if (const auto unending = unending_waits(analysis); !unending.empty()) {
        out.push_back(possible_deadlock(analysis, unending));
        for (const Waited* wait : unending) {
            deadlocked.insert(analysis.sites.of(wait->stack).line_alone());
        }
    }
    const Nanos least = std::max(kLeastContention, analysis.process_time() / 10);
    size_t found = 0;
    for (const WaitSite& site : wait_sites(analysis)) {
        if (!is_lock(site.blocker) || site.total < least || deadlocked.contains(site.site) ||
            ++found > kMostLocks) {
            continue;
        }
        out.push_back(at_site(
            analysis.profile, site.site,
            {"lock-contention",
             fmt::format("Threads waited {} for a {} in {}{}. {} Do less while holding it, or "
                         "split it. `--metric locks` shows the stacks.",
                         format_time(site.total), kBlockerNames[index_of(site.blocker)],
                         place_of(analysis.profile, site.site),
                         site.count == 0
                             ? ""
                             : fmt::format(", {} and for up to {}", counted(site.count, "time"),
                                           format_time(site.longest)),
                         holders_of(analysis.profile, site)),
             site.total}));
    }
}

} // namespace clrscope::findings
