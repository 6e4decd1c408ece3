#pragma once

#include "agent/signal/limits.h"
#include "agent/signal/linux/cpu_ledger.h"
#include "agent/signal/stack_bounds.h"

#include <atomic>
#include <csignal>

namespace clrscope::agent {

constexpr size_t kHighestPerfFd = 65'535;
// A perf event stops after this many signals unless the handler renews it. Real-time signals
// queue, and the kernel answers a full queue with SIGIO, which kills.
constexpr int kPerfCredit = 16;

// The kernel's clocks for one thread; zero is the caller.
enum class CpuClock : uint8_t { Ticks = 0, UserTicks = 1, Exact = 2 };
constexpr clockid_t thread_clock(int tid, CpuClock kind) {
    return -8 * (tid + 1) + 4 + static_cast<int>(kind);
}

inline bool has_exited(int tid) {
    timespec unused{};
    return clock_gettime(thread_clock(tid, CpuClock::Ticks), &unused) != 0;
}

// How often a thread had left a CPU by some time, and by that of its exact clock.
struct SwitchCount {
    Nanos time;
    Nanos cpu;
    uint64_t switches;
};

struct SampledThread {
    std::atomic<int> tid;     // zero while the place is free
    std::atomic<int> perf_fd; // negative without a perf event
    // It has an alternate signal stack with room for the handler.
    std::atomic<bool> has_signal_stack;

    Nanos last_ticks;
    Nanos last_user_ticks;     // only with a perf event
    int64_t until_tick_sample; // where samples come less often than ticks

    Nanos perf_period; // it varies around the sampler's
    uint32_t perf_signals;
    SwitchCount reviewed; // as the cost of a perf event was last reviewed
    // Zero unless that cost is too high. The session's thread closes and opens the event by it.
    std::atomic<Nanos> perf_paused_at;
    bool is_missed_by_ticks;

    // By its exact clock: when a slow sample began, and until when no other is taken, or zero.
    Nanos slow_since;
    Nanos rests_until;
    CpuLedger ledger;
    StackBounds bounds;

    bool is_sampled_by_perf() const { return perf_fd.load() >= 0 && perf_paused_at == 0; }
};

// The part of a Sampler that only Linux has.
struct SampledThreads {
    Nanos perf_period; // zero without perf events
    // Ticks alone give the rate, so a thread whose perf event costs too much can do without it.
    bool may_pause_perf;
    std::atomic<Nanos> switches_paid_until; // see review_perf_event
    std::atomic<uint32_t> usual_switches;
    std::array<SampledThread, kMostThreads> threads;
    std::array<std::atomic<uint16_t>, kHighestPerfFd + 1> thread_of_fd;
};

struct Sampler;

// The handlers. The first stands in front of `runtimes`, and passes on what is not its own.
using SignalHandler = void (*)(int, siginfo_t*, void*);
SignalHandler shared_signal_handler(const struct sigaction& runtimes);
SignalHandler own_signal_handler();

// Call it once, before a handler is installed.
void prepare_handlers();

// What a timer must carry to be taken for this thread of this session.
sigval timer_value(size_t session, uint32_t thread);

void publish_sampler(size_t session, Sampler& sampler);
// Returns once no handler uses the sampler.
void withdraw_sampler(size_t session);

} // namespace clrscope::agent
