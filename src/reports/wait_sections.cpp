#include "profile/contention.h"
#include "profile/thread_pool.h"
#include "reports/sections.h"
#include "reports/wording.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;

constexpr size_t kHoldersListed = 3;
constexpr size_t kActivitiesListed = 2;
constexpr size_t kBlockersListed = 3;
constexpr size_t kFramesListed = 8;

std::string_view remark_on(const WaitSite& site) {
    return site.is_idle        ? "  [idle]"
           : site.sampled == 0 ? ""
           : site.count != 0   ? "  [partly sampled]"
                               : "  [sampled]";
}

void write_holders(const Profile& profile, const WaitSite& site, Output& out) {
    std::vector<std::string> names;
    for (const WaitSite::Holder& holder : first_of(site.holders, kHoldersListed)) {
        names.push_back(fmt::format("{} {}", describe(profile.threads[holder.thread]),
                                    format_share(holder.time, site.total)));
    }
    if (site.holders.size() > names.size()) {
        names.push_back(fmt::format("{} more", site.holders.size() - names.size()));
    }
    if (is_lock(site.blocker)) {
        out.print("{:38}owned by {}\n", "",
                  names.empty() ? "an unknown thread"
                                : printable(fmt::format("{}", fmt::join(names, ", "))));
    }
    for (const WaitSite::Activity& activity : first_of(site.activities, kActivitiesListed)) {
        if (activity.time >= site.total / 20) {
            out.print("{:38}{} with the lock owner {}\n", "",
                      format_share(std::min(activity.time, site.total), site.total),
                      name_text(describe(profile, activity)));
        }
    }
}

void write_pool_timeline(const PoolUse& use, size_t rows, Output& out) {
    out.print("\n{:>8} {:>8} {:>8} {:>8} {:>8}  Thread pool, at most in each period\n", "until",
              "threads", "working", "queued", "added");
    const size_t parts = std::min(rows, use.states.size());
    uint32_t threads = use.states.front()->threads;
    for (size_t part = 0, index = 0; part < parts; ++part) {
        PoolState most;
        uint32_t added = 0;
        for (; index < use.states.size() * (part + 1) / parts; ++index) {
            const PoolState& state = *use.states[index];
            added += std::max(state.threads, threads) - threads;
            threads = state.threads;
            most = {state.time, state.process, std::max(most.threads, state.threads),
                    std::max(most.working, state.working), std::max(most.queued, state.queued)};
        }
        out.print("{:>8} {:>8} {:>8} {:>8} {:>8}\n", format_time(most.time), most.threads,
                  most.working, format_count(most.queued), added);
    }
}

// From the blocking call up, without what only carries the wait out.
void write_callers(const Profile& profile, Blocking& blocking, StackId stack, Output& out) {
    std::vector<Frame> frames = frames_of(profile, stack);
    frames.resize(frames.size() - std::min(frames.size(), elapsed(1, blocking.of(stack).plumbing)));
    std::ranges::reverse(frames);
    std::erase_if(frames, [&](const Frame& frame) {
        return profile.functions[frame.function].kind != FunctionKind::Managed;
    });
    for (const Frame& frame : first_of(frames, kFramesListed)) {
        out.print("{:20}{}\n", "",
                  name_text(place_of(profile, {frame.function, frame.file, frame.line})));
    }
}

void write_blocked_workers(const Profile& profile, const PoolUse& use, Output& out) {
    out.print("\n{:>16}  Where workers were blocked in the {} in which work waited for them\n",
              "blocked", format_time(use.starved));
    Blocking blocking(profile);
    for (const PoolUse::Blocked& each : first_of(use.blockers, kBlockersListed)) {
        out.print("{:>7} {:>8}  {} in {}\n", format_share(each.time, use.blocked),
                  format_time(each.time), kBlockerNames[index_of(each.blocker)],
                  name_text(place_of(profile, each.site)));
        write_callers(profile, blocking, each.stack, out);
    }
}

} // namespace

void write_wait_sites(const Analysis& analysis, size_t rows, Output& out) {
    // Waits for handles are often a thread's way to be idle, and would hide the locks.
    const std::vector<WaitSite> all = wait_sites(analysis);
    for (const bool locks : {true, false}) {
        std::vector<WaitSite> sites;
        std::ranges::copy_if(all, std::back_inserter(sites),
                             [&](const WaitSite& site) { return is_lock(site.blocker) == locks; });
        if (!sites.empty()) {
            out.print("\n{:>16} {:>8} {:>8}  Waits for {}\n", "waited", "times", "longest",
                      locks ? "locks" : "tasks, handles and signals");
        }
        for (const WaitSite& site : first_of(sites, rows)) {
            const bool timed = site.count != 0;
            out.print("{} {:>8} {:>8}  {} in {}{}\n", weight_columns(analysis, site.total),
                      timed ? format_count(site.count) : "-",
                      timed ? format_time(site.longest) : "-",
                      kBlockerNames[index_of(site.blocker)],
                      name_text(place_of(analysis.profile, site.site)), remark_on(site));
            write_holders(analysis.profile, site, out);
        }
    }
}

void write_thread_pool(const Analysis& analysis, size_t rows, Output& out) {
    for (const PoolUse& use : pool_use(analysis)) {
        if (use.most_threads == 0) {
            continue;
        }
        if (analysis.selection.processes.size() > 1) {
            out.print("\nProcess {}", analysis.profile.processes[use.process].pid);
        }
        write_pool_timeline(use, rows, out);
        if (use.starved != 0) {
            write_blocked_workers(analysis.profile, use, out);
        }
    }
}

} // namespace clrscope::reports
