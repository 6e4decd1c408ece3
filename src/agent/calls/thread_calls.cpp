#include "agent/calls/thread_calls.h"

#include <bitset>

namespace clrscope::agent {

uint32_t ThreadCalls::add_node(uint32_t parent, uint32_t hook) {
    const uint32_t node = end_of_nodes();
    // The last ones are kept for calls whose callers there is no room for.
    if (parent != kTruncated && node >= kMostNodes - wire::kMostHooks) {
        return node_for(kTruncated, hook);
    }
    if (node >= kMostNodes) {
        return kTruncated;
    }
    nodes_[node].parent = parent;
    nodes_[node].hook = hook;
    nodes_[node].next = std::exchange(head_of(parent, hook), node);
    added_.store(node - kTruncated, std::memory_order_release);
    return node;
}

// Drops the frames that an exception has left without their hook. Nobody knows when that was, so
// the time since the last hook goes to nobody. Returns the new depth.
uint32_t ThreadCalls::abandon(uint32_t least_depth, Address stack_pointer, Nanos now) {
    uint32_t depth = depth_;
    for (; depth > least_depth && frames_[depth - 1].stack_pointer <= stack_pointer; --depth) {
        const Frame& frame = frames_[depth - 1];
        Times& times = times_[frame.hook];
        times.untimed.add(1);
        times.total.add(--times.running == 0 ? elapsed(frame.start, last_) : 0);
    }
    last_ = depth != depth_ ? now : last_;
    return depth_ = depth;
}

void ThreadCalls::write_paths(ByteWriter& out, Nanos end) {
    const uint32_t depth = depth_;
    const uint32_t running = depth != 0 ? frames_[depth - 1].node : kRoot;
    for (uint32_t index = kTruncated + 1, last = end_of_nodes(); index < last; ++index) {
        Node& node = nodes_[index];
        const uint64_t calls = node.calls.take();
        const Nanos self = node.self.take() + (index == running ? elapsed(last_, end) : 0);
        if (calls != 0 || self != 0) {
            for (const uint64_t number :
                 {uint64_t{index}, uint64_t{node.parent}, uint64_t{node.hook}, calls, self}) {
                out.varint(number);
            }
        }
    }
}

void ThreadCalls::write_times(ByteWriter& out, Nanos end) {
    std::bitset<wire::kMostHooks> seen;
    for (uint32_t index = kTruncated + 1, last = end_of_nodes(); index < last; ++index) {
        const uint32_t hook = nodes_[index].hook;
        if (seen[hook]) {
            continue;
        }
        seen[hook] = true;
        Times& times = times_[hook];
        const bool finished = times.finished.take() != 0;
        std::atomic_thread_fence(std::memory_order_acquire);
        Nanos total = times.total.take();
        uint64_t untimed = times.untimed.take();
        const auto open = std::span(frames_).first(end != 0 && times.running != 0 ? depth_ : 0);
        if (const auto outermost = std::ranges::find(open, hook, &Frame::hook);
            outermost != open.end()) {
            total += elapsed(outermost->start, end);
            untimed += times.running;
        }
        if (!finished && total == 0 && untimed == 0) {
            continue;
        }
        std::array<uint32_t, kLatencyBuckets> counts{};
        std::ranges::transform(times.buckets, counts.begin(), &Counter<uint32_t>::take);
        for (const uint64_t number :
             {uint64_t{hook}, total, times.longest.exchange(0), untimed,
              counts.size() - static_cast<uint64_t>(std::ranges::count(counts, 0U))}) {
            out.varint(number);
        }
        for (size_t bucket = 0; bucket < counts.size(); ++bucket) {
            if (counts[bucket] != 0) {
                out.varint(bucket);
                out.varint(counts[bucket]);
            }
        }
    }
}

} // namespace clrscope::agent
