#include "agent/wall_sampler.h"

namespace clrscope::agent {
namespace {

using enum wire::WallState;

// Reading a clock costs a system call, so threads that have been idle for long take turns. The
// error is half a turn, at the end of a wait that is at least ten turns long.
constexpr Nanos kLongIdle = kSecond;
constexpr size_t kIdleThreadsPerRound = 8;
constexpr size_t kShortestTurn = 4;
constexpr Nanos kTurnsToLongIdle = 10;
// Rounds are spaced out so that they take at most this part of one CPU.
constexpr Nanos kCostShare = 25;
constexpr Nanos kAdaptiveCostShare = 400;
// But the adaptive rate leaves no longer gaps than this.
constexpr Nanos kLongestAdaptiveGap = 40 * kMillisecond;
constexpr Nanos kLoadInterval = 200 * kMillisecond;
// So that a recording that is cut short lacks little.
constexpr Nanos kBlockedReportInterval = 250 * kMillisecond;
constexpr Nanos kWatchPeriod = kMillisecond;
constexpr Nanos kLateWatch = 10 * kMillisecond;
constexpr Nanos kMatchInterval = 20 * kMillisecond;
// The kernel can call a thread running that has just blocked, whose clock then stands still.
constexpr Nanos kStillRunningInterval = 20 * kMillisecond;
// Far less than any time slice.
constexpr Nanos kBriefRun = kMillisecond / 5;

int64_t signed_time(Nanos time) {
    return static_cast<int64_t>(time);
}

} // namespace

WallSampler::WallSampler(Sampler& sampler, Resolver& resolver, ThreadTable& threads,
                         Channel& channel, uint32_t rate, const Patterns& watched, bool is_adaptive,
                         Contexts* contexts)
    : sampler_(&sampler), threads_(&threads), channel_(&channel),
      stacks_(sampler, resolver, channel.out(), contexts), patterns_(watched),
      period_(kSecond / rate), is_adaptive_(is_adaptive) {}

WallSampler::State& WallSampler::state_of(const ThreadTable::Entry& thread) {
    State& state = (*states_)[thread.index];
    if (state.serial != thread.serial) {
        state = {};
        state.serial = thread.serial;
        state.observed_at = last_round_;
        state.moved_at = last_round_;
    }
    return state;
}

void WallSampler::round(Nanos now) {
    if (now >= due_) {
        observe_all(now);
    } else {
        for (const ThreadTable::Entry& thread : watched_) {
            if (State& state = (*states_)[thread.index];
                state.serial == thread.serial && state.watched) {
                observe(thread, state, now);
            }
        }
    }
    const Nanos spacing = std::max(kWatchPeriod, (monotonic_now() - now) * 4);
    watch_due_ = now + std::min(spacing, period_) * 3 / 4 + mix_bits(now) % (kWatchPeriod / 2);
}

void WallSampler::observe_all(Nanos now) {
    threads_->list(listed_);
    watched_.clear();
    const size_t turns = std::max(listed_.size() / kIdleThreadsPerRound, kShortestTurn);
    const Nanos long_idle = std::max(kLongIdle, turns * period_ * kTurnsToLongIdle);
    ++rounds_;
    for (const ThreadTable::Entry& thread : listed_) {
        State& state = state_of(thread);
        const bool takes_turns =
            state.blocked && !state.watched && now - state.moved_at > long_idle;
        if (!state.ignored && (!takes_turns || (rounds_ + thread.index) % turns == 0)) {
            observe(thread, state, now);
        }
        if (!patterns_.empty() && !state.ignored && state.moved_at > state.matched_at) {
            state.matched_at = now + (state.matched_at == 0 ? 0 : kMatchInterval);
            state.watched = threads_->matches(thread.index, patterns_);
        }
        if (state.watched) {
            watched_.push(thread);
        }
    }
    last_round_ = now;

    // One dear round, such as the first, must not leave a gap, so its effect is limited.
    const Nanos cost = std::min(monotonic_now() - now, usual_cost_ * 2 + period_ / kCostShare);
    usual_cost_ = (usual_cost_ * 15 + cost) / 16;
    const Nanos spacing = std::max(
        {period_, usual_cost_ * kCostShare,
         saves(now) ? std::min(usual_cost_ * kAdaptiveCostShare, kLongestAdaptiveGap) : 0});
    // The jitter keeps rounds out of step with the tick and with periodic programs.
    due_ = std::max(due_ + spacing * 3 / 4 + mix_bits(rounds_) % (spacing / 2), now + spacing / 2);
}

// Only in a busy process, whose many waits even out. A quiet one has CPU time to spare.
bool WallSampler::saves(Nanos now) {
    if (is_adaptive_ && now - load_read_at_ >= kLoadInterval) {
        const Nanos cpu =
            read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);
        is_busy_ = load_read_at_ != 0 && elapsed(process_cpu_, cpu) > (now - load_read_at_) / 4;
        process_cpu_ = cpu;
        load_read_at_ = now;
    }
    return is_busy_;
}

// For how long a thread that has woken since it was last seen went on waiting.
Nanos WallSampler::unseen_wait(const State& state, Nanos clock, Nanos now) const {
    // That the agent got no CPU must not look like a stall.
    if (state.watched && now - state.observed_at > kLateWatch) {
        return elapsed(clock - state.clock, now - state.observed_at);
    }
    return elapsed(state.observed_at, last_round_) / 2;
}

void WallSampler::observe(const ThreadTable::Entry& thread, State& state, Nanos now) {
    const Nanos clock = BlockedStacks::progress_of(thread);
    if (clock == 0) {
        return;
    }
    if (clock != state.clock || (!state.blocked && now - state.moved_at >= kStillRunningInterval)) {
        const Nanos skipped = state.blocked ? unseen_wait(state, clock, now) : 0;
        state.blocked_time.time += signed_time(skipped);
        state.observed_at += skipped;
        send(state, Blocked, state.observed_at, state.blocked_time.time);
        if (channel_->backed_up()) {
            ++sampler_->lost_samples;
            state.observed_at = now;
            return;
        }
        state.ignored = !threads_->announce(thread.index, now, channel_->out());
        if (state.ignored) {
            return;
        }
        const BlockedStacks::Result result = stacks_.send(thread, now, clock, state.copy_size);
        const bool was_blocked =
            std::exchange(state.blocked, result != BlockedStacks::Result::Running);
        if (clock != state.clock || state.blocked) {
            follow_spin(state,
                        BlockedStacks::is_progress_exact() && !was_blocked &&
                            clock - state.clock < kBriefRun,
                        now);
        }
        state.clock = clock - (result == BlockedStacks::Result::SentWithoutContext ? 1 : 0);
        state.moved_at = now;
        state.blocked_sent_at = now;
    }
    Owed& owed = state.blocked ? state.blocked_time : state.running_time;
    owed.time += signed_time(now - std::exchange(state.observed_at, now));
    ++owed.observations;
    state.ran_at = state.blocked ? state.ran_at : now;
    if (state.blocked && now - state.blocked_sent_at >= kBlockedReportInterval &&
        !channel_->backed_up()) {
        state.blocked_sent_at = now;
        send(state, Blocked, now, owed.time);
        send_unsampled(state);
    }
}

// For a thread that has run since it was last seen. The time of a spin goes to a sample from within
// it, or to none.
void WallSampler::follow_spin(State& state, bool is_brief, Nanos now) {
    Spin& spin = state.spin;
    spin.brief_runs += is_brief ? 1 : 0;
    const auto settle = [&](wire::WallState kind) {
        const int64_t time = signed_time(std::exchange(spin.time, 0));
        state.running_time.time += time;
        send(state, kind, state.ran_at, time);
    };
    // One alone can be the edge of a time slice.
    if (spin.brief_runs >= 2) {
        const int64_t time = std::clamp<int64_t>(
            state.running_time.time, 0, signed_time(elapsed(spin.counted_to, state.observed_at)));
        state.running_time.time -= time;
        spin.time += static_cast<Nanos>(time);
        spin.counted_to = state.observed_at;
    }
    if (is_brief && spin.has_sample) {
        settle(Running);
    }
    if (!is_brief || state.blocked) {
        settle(Unsampled);
        spin = {now, 0, 0, false};
    }
}

// How far the running time that rounds see can be from that of the CPU samples by chance.
int64_t WallSampler::noise() const {
    return 2 * signed_time(std::max(period_, sampler_->timer_period));
}

// A thread that has stopped running gets no sample that could take its balance.
void WallSampler::send_unsampled(State& state) {
    if (state.running_time.time > 2 * noise()) {
        send(state, Unsampled, state.ran_at, state.running_time.time);
    }
}

// A sample takes its own CPU time, which favours no part of a burst. Only a balance too large to
// be noise, as when the thread waits for a CPU, is added to it.
void WallSampler::cpu_sample_sent(const ThreadTable::Entry& thread, Nanos time, Nanos cpu) {
    State& state = state_of(thread);
    const int64_t balance = state.running_time.time - signed_time(cpu);
    const int64_t excess = balance - std::clamp(balance, -2 * noise(), noise());
    state.moved_at = std::max(state.moved_at, std::min(time, last_round_));
    state.spin.has_sample = state.spin.brief_runs != 0;
    send(state, Running, time, std::max(signed_time(cpu) + excess, signed_time(cpu) / 2));
}

void WallSampler::thread_ended(const ThreadTable::Entry& thread) {
    State& state = state_of(thread);
    state.watched = false;
    follow_spin(state, false, state.observed_at);
    send(state, Blocked, state.observed_at, state.blocked_time.time);
    send_unsampled(state);
    send(state, Running, state.ran_at, state.running_time.time);
}

void WallSampler::finish(Nanos now) {
    threads_->list(listed_);
    for (const ThreadTable::Entry& thread : listed_) {
        if (State& state = state_of(thread); !state.ignored) {
            observe(thread, state, now);
            thread_ended(thread);
        }
    }
}

void WallSampler::send(State& state, wire::WallState kind, Nanos time, int64_t amount) {
    const bool blocked = kind == Blocked;
    if (amount <= 0) {
        return;
    }
    Owed& owed = blocked ? state.blocked_time : state.running_time;
    owed.time -= amount;
    const uint32_t observations = std::exchange(owed.observations, 0);
    wire::Message(channel_->out(), wire::Type::Wall)
        .numbers(state.serial, time, kind, amount, blocked ? std::max(observations, 1U) : 1);
}

} // namespace clrscope::agent
