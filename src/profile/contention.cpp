#include "profile/contention.h"

#include "profile/idle.h"

#include <fmt/core.h>

#include <set>

namespace clrscope::profile {
namespace {

using SiteKey = std::pair<Site, Blocker>;
using LockKey = std::pair<ProcessId, uint64_t>;

// OS ids are used again, so the time tells which thread is meant.
class ThreadIds {
public:
    ThreadIds(const Profile& profile, const History& history) : history_(&history) {
        profile.threads.for_each([&](ThreadId id, const Thread& thread) {
            ids_[{thread.process, thread.tid}].push_back(id);
        });
    }

    std::optional<ThreadId> at(ProcessId process, uint32_t tid, Nanos time) const {
        const auto found = ids_.find({process, tid});
        if (found == ids_.end()) {
            return std::nullopt;
        }
        const auto alive = std::ranges::find_if(
            found->second, [&](ThreadId id) { return history_->life(id).end >= time; });
        return alive != found->second.end() ? *alive : found->second.back();
    }

private:
    const History* history_;
    std::map<std::pair<ProcessId, uint32_t>, std::vector<ThreadId>> ids_;
};

// A lock changes hands while a thread waits for it. Each wait tells who has it at its start, and
// who has it at its end.
class Holdings {
public:
    Holdings(const Analysis& analysis, const History& history) : profile_(&analysis.profile) {
        const ThreadIds ids(*profile_, history);
        for (const Waited& wait : analysis.waits) {
            // In a trace from before .NET 8, locks are not told apart, and all have the address 1.
            if (wait.lock == 0 || (wait.lock == 1 && profile_->import)) {
                continue;
            }
            auto& changes = changes_[key_of(wait)];
            if (const auto holder = ids.at(key_of(wait).first, wait.holder, wait.span.start);
                holder && wait.holder != 0) {
                changes.emplace_back(wait.span.start, *holder);
            }
            if (wait.end == WaitEnd::Woken) {
                changes.emplace_back(wait.span.end, wait.thread);
            }
        }
        for (auto& [lock, changes] : changes_) {
            std::ranges::sort(changes);
            changes.erase(std::ranges::unique(changes, {}, &Change::second).begin(), changes.end());
        }
    }

    // `visit(holder, part of the span)`
    template <class Visit> void for_each(const Waited& wait, Span span, const Visit& visit) const {
        const auto found = changes_.find(key_of(wait));
        if (found == changes_.end()) {
            return;
        }
        const std::vector<Change>& changes = found->second;
        auto change = std::ranges::upper_bound(changes, span.start, {}, &Change::first);
        for (change -= change != changes.begin() ? 1 : 0;
             change != changes.end() && change->first < span.end; ++change) {
            const Nanos until = change + 1 != changes.end() ? change[1].first : UINT64_MAX;
            if (change->second != wait.thread) {
                visit(change->second, span.within({change->first, until}));
            }
        }
    }

private:
    using Change = std::pair<Nanos, ThreadId>;

    LockKey key_of(const Waited& wait) const {
        return {profile_->threads[wait.thread].process, wait.lock};
    }

    const Profile* profile_;
    std::map<LockKey, std::vector<Change>> changes_;
};

struct WaitSums {
    WaitSite site;
    std::map<ThreadId, Nanos> holders;
    std::map<std::pair<StackId, bool>, Nanos> stacks; // of holders, and whether they were blocked
};

std::vector<WaitSite::Activity> activities_of(const Analysis& analysis, const WaitSums& sums,
                                              Blocking& blocking) {
    std::map<std::pair<Site, std::optional<Blocker>>, WaitSite::Activity> merged;
    for (const auto& [key, time] : ranked(sums.stacks, std::identity{})) {
        const auto [stack, blocked] = key;
        const Site site = analysis.sites.of(stack).line_alone();
        const auto blocker = blocked ? std::optional(blocking.of(stack).blocker) : std::nullopt;
        // It has let go of the lock, and the next owner has not woken yet.
        if (blocker == Blocker::PoolIdle) {
            continue;
        }
        merged.try_emplace({site, blocker}, WaitSite::Activity{site, blocker, 0, stack})
            .first->second.time += time;
    }
    std::vector<WaitSite::Activity> activities;
    for (const auto& [key, activity] : ranked(merged, &WaitSite::Activity::time)) {
        activities.push_back(activity);
    }
    return activities;
}

} // namespace

std::vector<WaitSite> wait_sites(const Analysis& analysis) {
    if (analysis.waits.empty()) {
        return {};
    }
    const History history(analysis.profile);
    const Holdings holdings(analysis, history);
    std::map<SiteKey, WaitSums> by_site;
    Idleness idleness(analysis.profile);
    const Nanos longest_sample = 2 * kSecond / std::max(analysis.profile.settings.rate, 1U);
    for (const Waited& wait : analysis.waits) {
        const Span span = wait.span.within({analysis.selection.from, analysis.selection.to});
        const Context context = analysis.profile.context_of(wait.stack);
        if (analysis.selection.threads[wait.thread] == 0 || span.length() == 0 ||
            !analysis.selection.takes(context)) {
            continue;
        }
        const StackId shown = analysis.selection.shown(wait.stack, context);
        WaitSums& sums = by_site[{analysis.sites.of(shown).line_alone(), wait.blocker}];
        sums.site.is_idle = sums.site.is_idle && !is_lock(wait.blocker) &&
                            context.request == RequestId::None && idleness.of(wait.whole);
        sums.site.total += span.length();
        sums.site.sampled += wait.is_timed() ? 0 : span.length();
        sums.site.count += wait.is_timed() ? 1 : 0;
        sums.site.longest = std::max(sums.site.longest, wait.is_timed() ? span.length() : 0);
        holdings.for_each(wait, span, [&](ThreadId holder, Span part) {
            sums.holders[holder] += part.length();
            history.for_each_seen_in(holder, part, [&](const Sample& sample, Nanos time) {
                // A running sample also has its thread's earlier wait for a CPU.
                sums.stacks[{sample.stack, sample.blocked}] +=
                    sample.blocked ? time : std::min(time, part.length() + longest_sample);
            });
        });
    }
    Blocking blocking(analysis.profile);
    std::vector<WaitSite> sites;
    for (auto& [key, sums] : by_site) {
        std::tie(sums.site.site, sums.site.blocker) = key;
        for (const auto& [thread, time] : ranked(sums.holders, std::identity{})) {
            sums.site.holders.push_back({thread, time});
        }
        sums.site.activities = activities_of(analysis, sums, blocking);
        sites.push_back(std::move(sums.site));
    }
    std::ranges::stable_sort(sites, std::greater{}, [](const WaitSite& each) {
        return std::pair(!each.is_idle, each.total);
    });
    return sites;
}

std::string describe(const Profile& profile, const WaitSite::Activity& activity) {
    const std::string place = place_of(profile, activity.site);
    if (!activity.blocker) {
        return "running in " + place;
    }
    return *activity.blocker == Blocker::Sleep
               ? "asleep in " + place
               : fmt::format("blocked ({}) in {}", kBlockerNames[index_of(*activity.blocker)],
                             place);
}

std::string describe(const Thread& thread) {
    return thread.name.empty() ? fmt::format("thread {}", thread.tid)
                               : fmt::format("'{}' ({})", thread.name, thread.tid);
}

std::vector<std::vector<const Waited*>> deadlocks(const Analysis& analysis) {
    // In a busy process, who held a lock a moment ago may well be waiting now.
    constexpr Nanos kShortest = 500 * kMillisecond;
    std::map<ThreadId, std::pair<const Waited*, ThreadId>> waits_for;
    std::vector<const Waited*> open;
    for (const Waited& wait : analysis.waits) {
        if (wait.end == WaitEnd::Unseen && wait.lock != 0 && wait.span.length() >= kShortest &&
            analysis.selection.threads[wait.thread] != 0) {
            open.push_back(&wait);
        }
    }
    if (open.size() < 2) {
        return {};
    }
    const Holdings holdings(analysis, History(analysis.profile));
    for (const Waited* wait : open) {
        holdings.for_each(*wait, {wait->span.end - 1, wait->span.end},
                          [&](ThreadId holder, Span) { waits_for[wait->thread] = {wait, holder}; });
    }
    std::vector<std::vector<const Waited*>> cycles;
    std::set<ThreadId> seen;
    for (const auto& [first, unused] : waits_for) {
        std::vector<const Waited*> path;
        ThreadId thread = first;
        for (; waits_for.contains(thread) && seen.insert(thread).second;
             thread = waits_for[thread].second) {
            path.push_back(waits_for[thread].first);
        }
        if (const auto start = std::ranges::find(path, thread, &Waited::thread);
            start != path.end()) {
            cycles.emplace_back(start, path.end());
        }
    }
    return cycles;
}

std::vector<const Waited*> unending_waits(const Analysis& analysis) {
    struct Candidate {
        const Waited* first;
        Nanos waited = 0;
        Nanos otherwise = 0;
        Nanos until = 0;
    };
    const Profile& profile = analysis.profile;
    // Before .NET 10 the program's own code calls the runtime to wait for a Monitor.
    const auto is_for_lock = [&](const Waited& wait) {
        const FunctionId last = frames_of(profile, wait.stack).back().function;
        return is_lock(wait.blocker) ||
               (wait.blocker == Blocker::Native &&
                is_of_program(own_category(profile, profile.functions[last])));
    };
    std::map<ThreadId, Candidate> candidates;
    for (const Waited& wait : analysis.waits) {
        Candidate& own = candidates.try_emplace(wait.thread, Candidate{&wait}).first->second;
        (wait.is_timed() ? own.otherwise : own.waited) += wait.span.length();
        own.until = std::max(own.until, wait.span.end);
    }
    std::erase_if(candidates, [&](const auto& entry) {
        const Candidate& own = entry.second;
        // A live recording's samples are a moment behind.
        const Nanos end = profile.processes[profile.threads[entry.first].process].totals.end;
        return own.until + 2 * kSecond < end || own.otherwise != 0 || own.waited < kSecond ||
               !is_for_lock(*own.first) || analysis.selection.threads[entry.first] == 0;
    });
    Blocking blocking(profile);
    for_each_sample(profile, candidates.empty() ? "" : kWallMetric, [&](const Sample& each) {
        if (const auto found = candidates.find(each.thread); found != candidates.end()) {
            const Frame waiter = blocking.of(each.stack).waiter;
            if (profile.functions[waiter.function].kind != FunctionKind::Marker &&
                (!each.blocked || waiter != blocking.of(found->second.first->whole).waiter)) {
                found->second.otherwise += each.weight;
            }
        }
    });
    std::vector<const Waited*> unending;
    for (const auto& [thread, own] : candidates) {
        // A signal, or a timeout of the runtime's own, wakes it for a moment.
        if (own.otherwise <= own.waited / 1000) {
            unending.push_back(own.first);
        }
    }
    return unending;
}

} // namespace clrscope::profile
