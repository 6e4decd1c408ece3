#pragma once

// All that one session shares with what takes its samples: the signal handler, or on Windows a
// thread.

#include "agent/signal/rule_cache.h"
#include "agent/signal/sample_queue.h"
#include "agent/signal/stack_bounds.h"
#include "agent/system/sampled_threads.h"
#include "base/key_map.h"
#include "base/system.h"
#include "wire/protocol.h"

namespace clrscope::agent {

struct ContextSource;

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
struct Sampler : SampledThreads {
    static constexpr size_t kQueueSize = size_t{8} << 20U;
    static constexpr size_t kLargestStackCopy = size_t{2} << 20U;
    // One for each handler that can be running at once; ticks come at the same time on all CPUs.
    // Windows has one sampler thread, and counts untouched buffers against memory limits.
    static constexpr size_t kFrameBuffers = kIsWindows ? 64 : 192;

    Nanos tick;
    Nanos timer_period; // a tick, or more
    // The weight of the samples that ticks took: alone, and beside a perf event.
    std::atomic<Nanos> tick_cpu;
    std::atomic<Nanos> kernel_tick_cpu;
    int wakeup;
    std::atomic<ContextSource*> contexts; // null while they are not wanted
    std::atomic<uint64_t> lost_samples;
    std::atomic<Nanos> lost_cpu;
    // Records that wait for the session's thread. What they mention must not be unloaded before it.
    std::atomic<uint32_t> unfinished;

    RuleCache rules;
    SampleQueue<kQueueSize> queue;
    std::array<std::atomic<bool>, kFrameBuffers> buffer_taken;
    std::array<std::array<Address, wire::kDeepestStack>, kFrameBuffers> buffers;
    // The stack pointer of each of those frames, where a context needs it.
    std::array<std::array<Address, wire::kDeepestStack>, kFrameBuffers> frame_starts;
};

// Why some CPU time has no samples.
struct CpuGaps {
    std::atomic<uint64_t> without_timer{0}; // threads
    std::atomic<uint64_t> small_stacks{0};  // likewise
    std::atomic<uint64_t> taken_signals{0};
    std::atomic<Nanos> taken_signal_cpu{0};
};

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
