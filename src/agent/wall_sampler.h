#pragma once

#include "agent/blocked_stacks.h"
#include "agent/channel.h"

namespace clrscope::agent {

// Wall time for every thread, with no signal of its own. On each round it sees whether a thread
// is blocked or not. Blocked time goes to the stack it is blocked in. The rest, which includes
// waiting for a CPU, goes to the stacks of its CPU samples. Threads that are watched for stalls get
// rounds of their own in between.
class WallSampler {
public:
    WallSampler(Sampler& sampler, Resolver& resolver, ThreadTable& threads, Channel& channel,
                uint32_t rate, const Patterns& watched, bool is_adaptive, Contexts* contexts);
    explicit operator bool() const { return static_cast<bool>(states_); }

    void start(Nanos now) { last_round_ = now; }
    Nanos due() const { return watched_.empty() ? due_ : std::min(due_, watch_due_); }
    void round(Nanos now);

    // The thread's CPU sample has just been sent.
    void cpu_sample_sent(const ThreadTable::Entry& thread, Nanos time, Nanos cpu);
    void thread_ended(const ThreadTable::Entry& thread);
    void finish(Nanos now);

private:
    // Time that the client has not been told of yet.
    struct Owed {
        int64_t time;
        uint32_t observations;
    };
    // A thread that spins gives its CPU away again and again. On a busy machine it then waits for
    // long and hardly runs, so its next sample may be of quite other work.
    struct Spin {
        Nanos counted_to; // the time before this is dealt with
        Nanos time;       // that no sample has taken
        uint32_t brief_runs;
        bool has_sample;
    };
    struct State {
        uint64_t serial;
        Nanos clock;
        Nanos observed_at;
        Nanos moved_at;
        Nanos ran_at; // when it was last seen running
        Nanos blocked_sent_at;
        Nanos matched_at;
        uint32_t copy_size;
        bool blocked;
        bool ignored;
        bool watched;
        Owed blocked_time;
        Owed running_time;
        Spin spin;
    };

    State& state_of(const ThreadTable::Entry& thread);
    void observe_all(Nanos now);
    bool saves(Nanos now);
    Nanos unseen_wait(const State& state, Nanos clock, Nanos now) const;
    void observe(const ThreadTable::Entry& thread, State& state, Nanos now);
    void follow_spin(State& state, bool is_brief, Nanos now);
    int64_t noise() const;
    void send_unsampled(State& state);
    void send(State& state, wire::WallState kind, Nanos time, int64_t amount);

    Sampler* sampler_;
    ThreadTable* threads_;
    Channel* channel_;
    BlockedStacks stacks_;
    Pages<std::array<State, kMostThreads>> states_;
    Vec<ThreadTable::Entry> listed_;
    Patterns patterns_;
    Vec<ThreadTable::Entry> watched_;
    Nanos watch_due_ = 0;
    Nanos period_;
    bool is_adaptive_;
    bool is_busy_ = false;
    Nanos load_read_at_ = 0;
    Nanos process_cpu_ = 0;
    Nanos last_round_ = 0;
    Nanos due_ = 0;
    Nanos usual_cost_ = 0;
    uint64_t rounds_ = 0;
};

} // namespace clrscope::agent
