#pragma once

// All that one session shares with the signal handler.

#include "agent/signal/cpu_ledger.h"
#include "agent/signal/rule_cache.h"
#include "agent/signal/sample_queue.h"
#include "agent/signal/stack_bounds.h"
#include "base/key_map.h"
#include "wire/protocol.h"

#include <csignal>

namespace clrscope::agent {

struct ContextSource;

constexpr size_t kMostSessions = 4;
constexpr size_t kMostThreads = 32'768;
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

// What a note is about, for the session's thread to name.
struct Subject {
    enum Kind : uint8_t { None, Class, Function };

    uint64_t id = 0;
    Kind kind = None;
};

// In the queue: this, its numbers, its blob, its Context if it has one, the frames so far, and if
// it is unfinished a Remainder and the stack bytes.
struct QueuedRecord {
    Nanos time;
    uint64_t weight; // of a sample, its CPU time
    Subject subject;
    uint32_t thread; // of a sample its index, and of a note its OS id
    uint32_t frame_count;
    uint32_t blob_size;
    uint8_t number_count;
    wire::Type type; // Stack for a sample
    wire::Loss loss;
    uint8_t flags;
    bool unfinished;
    bool has_context;
    bool mentions_code; // in its context

    bool needs_runtime() const {
        return unfinished || mentions_code || subject.kind != Subject::None;
    }
};

struct Remainder {
    unwind::Registers registers;
    Address stack_low;
};

// Lives in zeroed pages, most of which are never touched.
struct Sampler {
    static constexpr size_t kQueueSize = size_t{8} << 20U;
    static constexpr size_t kLargestStackCopy = size_t{2} << 20U;
    // One for each handler that can be running at once; ticks come at the same time on all CPUs.
    static constexpr size_t kFrameBuffers = 192;

    Nanos tick;
    Nanos timer_period; // a tick, or more
    Nanos perf_period;  // zero without perf events
    // Ticks alone give the rate, so a thread whose perf event costs too much can do without it.
    bool may_pause_perf;
    std::atomic<Nanos> switches_paid_until; // see review_perf_event
    std::atomic<uint32_t> usual_switches;
    // The weight of the samples that ticks took: alone, and beside a perf event.
    std::atomic<Nanos> tick_cpu;
    std::atomic<Nanos> kernel_tick_cpu;
    int wake_fd;
    std::atomic<ContextSource*> contexts; // null while they are not wanted
    std::atomic<uint64_t> lost_samples;
    std::atomic<Nanos> lost_cpu;
    // Records that wait for the session's thread. What they mention must not be unloaded before it.
    std::atomic<uint32_t> unfinished;

    RuleCache rules;
    SampleQueue<kQueueSize> queue;
    std::array<SampledThread, kMostThreads> threads;
    std::array<std::atomic<uint16_t>, kHighestPerfFd + 1> thread_of_fd;
    std::array<std::atomic<bool>, kFrameBuffers> buffer_taken;
    std::array<std::array<Address, wire::kDeepestStack>, kFrameBuffers> buffers;
    // The stack pointer of each of those frames, where a context needs it.
    std::array<std::array<Address, wire::kDeepestStack>, kFrameBuffers> frame_starts;
};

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

// Above the first frame of the calling thread, whose id this is.
Address stack_top(int tid);

// The calling thread starts or ends a garbage collection.
void set_collecting(bool collecting);

// 32 bits that are good enough to sample by, without any state.
inline uint64_t random_bits(Address salt) {
    return mix_bits(read_counter() ^ (salt << 16U));
}

inline Nanos random_below(Nanos limit, Address salt) {
    return (random_bits(salt) * (limit / 4)) >> 30U;
}

} // namespace clrscope::agent
