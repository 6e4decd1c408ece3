#pragma once

#include "base/key_map.h"
#include "base/latency.h"
#include "wire/protocol.h"

#include <atomic>

namespace clrscope::agent {

// One thread's hooked calls. That thread alone counts, without locks, while the session's thread
// reads. Zeroed memory is the start, and it may be zeroed again at any moment without harm.
class ThreadCalls {
public:
    static constexpr uint32_t kMostNodes = 32'768;
    static constexpr uint32_t kDeepestPath = 1024;
    static constexpr uint32_t kMostFrames = 65'536;

    // Only so many bytes are touched while no hook has a number as high as `hooks`.
    static size_t size_for(uint32_t hooks) {
        return sizeof(ThreadCalls) - (wire::kMostHooks - hooks) * sizeof(Times);
    }

    // Returns what `leave` takes. `stack_pointer` is lower in a callee.
    uint32_t enter(uint32_t hook, Nanos now, Address stack_pointer) {
        uint32_t depth = depth_;
        if (depth != 0 && frames_[depth - 1].stack_pointer <= stack_pointer) [[unlikely]] {
            depth = abandon(0, stack_pointer, now);
        }
        const uint32_t caller = depth != 0 ? frames_[depth - 1].node : kRoot;
        charge(caller, now);
        const uint32_t node = node_for(depth < kDeepestPath ? caller : kTruncated, hook);
        nodes_[node].calls.add(1);
        if (depth == kMostFrames) [[unlikely]] {
            times_[hook].untimed.add(1);
            return 0;
        }
        frames_[depth] = {now, stack_pointer, node, hook};
        ++times_[hook].running;
        return depth_ = depth + 1;
    }

    // For a call whose end will not be told.
    void count_untimed(uint32_t hook) {
        nodes_[node_for(kTruncated, hook)].calls.add(1);
        times_[hook].untimed.add(1);
    }

    // The outermost hooked frame, if there are so many and the method is running in one of them.
    Address start_of_recursion(uint32_t hook, uint32_t fewest_frames) const {
        return depth_ >= fewest_frames && times_[hook].running != 0 ? frames_[0].stack_pointer : 0;
    }
    template <class Visit> void for_each_recursive(const Visit& visit) const {
        for (const Frame& frame : std::span(frames_).first(depth_)) {
            if (times_[frame.hook].running > 1) {
                visit(frame.hook);
            }
        }
    }

    void leave(uint32_t ticket, Nanos now) {
        if (ticket != depth_ && (ticket == 0 || abandon(ticket, UINT64_MAX, now) != ticket))
            [[unlikely]] {
            return;
        }
        if (ticket != 0) {
            const Frame& frame = frames_[ticket - 1];
            depth_ = ticket - 1;
            charge(frame.node, now);
            times_[frame.hook].add(elapsed(frame.start, now));
        }
    }

    // For the session's thread: the blobs of Calls and CallTimes. With `end`, which is for the
    // last reading, calls that still run get their time until then.
    void write_paths(ByteWriter& out, Nanos end = 0);
    void write_times(ByteWriter& out, Nanos end = 0);

private:
    static constexpr uint32_t kRoot = 0;
    static constexpr uint32_t kTruncated = 1;

    template <class T> struct Counter {
        std::atomic<T> value;
        T sent;

        void add(T amount) {
            value.store(value.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
        }
        T take() {
            const T now = value.load(std::memory_order_relaxed);
            return now - std::exchange(sent, now);
        }
    };
    struct Node {
        uint32_t parent;
        uint32_t hook;
        uint32_t next; // with the same hash
        Counter<uint64_t> calls;
        Counter<Nanos> self;
    };
    struct Frame {
        Nanos start;
        Address stack_pointer;
        uint32_t node;
        uint32_t hook;
    };
    struct Times {
        uint32_t running;
        Counter<uint32_t> finished;
        Counter<uint64_t> untimed;
        Counter<Nanos> total; // of calls that were not inside another of the same method
        std::atomic<Nanos> longest;
        std::array<Counter<uint32_t>, kLatencyBuckets> buckets;

        void add(Nanos time) {
            buckets[latency_bucket(time)].add(1);
            total.add(--running == 0 ? time : 0);
            if (time > longest.load(std::memory_order_relaxed)) {
                longest.store(time, std::memory_order_relaxed);
            }
            std::atomic_thread_fence(std::memory_order_release);
            finished.add(1);
        }
    };

    void charge(uint32_t node, Nanos now) {
        nodes_[node].self.add(elapsed(std::exchange(last_, now), now));
    }

    uint32_t node_for(uint32_t parent, uint32_t hook) {
        uint32_t node = head_of(parent, hook);
        while (node != 0 && (nodes_[node].parent != parent || nodes_[node].hook != hook)) {
            node = nodes_[node].next;
        }
        return node != 0 ? node : add_node(parent, hook);
    }
    uint32_t& head_of(uint32_t parent, uint32_t hook) {
        return heads_[(parent * 1237 + hook) % heads_.size()];
    }
    uint32_t add_node(uint32_t parent, uint32_t hook);
    uint32_t abandon(uint32_t least_depth, Address stack_pointer, Nanos now);
    uint32_t end_of_nodes() const {
        return kTruncated + 1 + added_.load(std::memory_order_acquire);
    }

    uint32_t depth_;
    std::atomic<uint32_t> added_;
    Nanos last_;
    std::array<uint32_t, 4096> heads_;
    std::array<Frame, kMostFrames> frames_;
    std::array<Node, kMostNodes> nodes_;
    std::array<Times, wire::kMostHooks> times_; // last, for `size_for`
};

} // namespace clrscope::agent
