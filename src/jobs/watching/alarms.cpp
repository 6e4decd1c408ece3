#include "jobs/watching/alarms.h"

#include "profile/thread_pool.h"
#include "support/text.h"

namespace clrscope::jobs {
namespace {

using namespace profile;

// Long enough to pass over a program's start and a burst.
constexpr Nanos kCpuSpan = 5 * kSecond;
constexpr Nanos kStarvationSpan = 5 * kSecond;
// Looking for starvation takes at most this part of the time.
constexpr Nanos kCostShare = 50;

} // namespace

Alarms::Alarms(const WatchRequest& request, const os::Process& target)
    : target_(&target), cooldown_(request.cooldown) {
    for (const Trigger& trigger : request.triggers) {
        states_.push_back({trigger});
    }
}

uint64_t Alarms::cpu_percent(const Profile& profile) {
    const ProcessTotals now = counts_.emplace_back(profile.processes.begin()->totals);
    while (counts_.size() > 1 && now.end - counts_[1].end >= kCpuSpan) {
        counts_.pop_front();
    }
    const Nanos span = now.end - counts_[0].end;
    return span >= kCpuSpan ? 100 * elapsed(counts_[0].kernel_cpu, now.kernel_cpu) / span : 0;
}

Nanos Alarms::longest_pause(const Profile& profile) {
    Nanos longest = 0;
    for (; seen_collections_ < profile.collections.size(); ++seen_collections_) {
        for (const Nanos pause : profile.collections[seen_collections_].pauses) {
            longest = std::max(longest, pause);
        }
    }
    return longest;
}

Nanos Alarms::starved_time(store::Journal& journal) {
    const auto& states = journal.read().pool_states;
    const Nanos now = monotonic_now();
    if (states.empty() || now < starvation_due_) {
        return starved_;
    }
    starved_ = 0;
    if (auto piece = states.back().queued != 0 ? journal.piece() : std::nullopt) {
        Filter filter;
        filter.from = elapsed(kStarvationSpan, piece->pool_states.back().time);
        for (const PoolUse& use : pool_use(Analysis(std::move(*piece), filter))) {
            starved_ = use.starved;
        }
        starvation_due_ = now + kCostShare * (monotonic_now() - now);
    }
    return starved_;
}

std::vector<Alarms::Alarm> Alarms::check(store::Journal& journal) {
    constexpr std::array<std::string_view, 4> kNames{"cpu", "memory", "pause", "starvation"};
    if (states_.empty() || journal.read().processes.size() == 0) {
        return {};
    }
    const bool looks_for_starvation = std::ranges::any_of(
        states_, [](const State& state) { return state.trigger.kind == Trigger::Starvation; });
    const std::array<uint64_t, kNames.size()> levels{
        cpu_percent(journal.read()), target_->resident_size(), longest_pause(journal.read()),
        looks_for_starvation ? starved_time(journal) : 0};
    std::vector<Alarm> alarms;
    for (State& state : states_) {
        const Trigger::Kind kind = state.trigger.kind;
        const uint64_t level = levels[kind];
        state.is_armed = state.is_armed || level < state.trigger.level;
        if (level >= state.trigger.level && state.is_armed && monotonic_now() >= state.rested) {
            state = {state.trigger, false, monotonic_now() + cooldown_};
            alarms.push_back(
                {state.trigger, std::string(kNames[kind]),
                 kind == Trigger::Cpu
                     ? fmt::format("has used {}% of a CPU for {}", level, format_time(kCpuSpan))
                 : kind == Trigger::Memory ? "has " + format_bytes(level) + " resident"
                 : kind == Trigger::Pause  ? "was paused by a GC for " + format_time(level)
                                           : "has a starved thread pool"});
        }
    }
    return alarms;
}

} // namespace clrscope::jobs
