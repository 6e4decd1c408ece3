#pragma once

#include "agent/feature.h"
#include "clr/bcl/thread_pool.h"

namespace clrscope::agent {

// The thread pool's threads and queue, read from its objects. The runtime's counters would tell
// the same, but asking for them changes their interval for every other listener, for good.
class ThreadPool final : public Feature {
public:
    explicit ThreadPool(const FeatureContext& context) : context_(context) {}

    void on_batch(Nanos now) override {
        ManagedObjects& objects = *context_.objects;
        if (now < due_ || context_.notes->is_client_behind() || !objects.begin()) {
            return;
        }
        const Nanos cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
        const Nanos suspended = context_.suspensions->total();
        const Object pool = objects.static_field(bcl::kThreadPool);
        const auto counts = pool.value<bcl::ThreadCounts>(bcl::kPoolCountsHolder, bcl::kCacheLine);
        const uint64_t queued = queued_items(objects);
        // Until the program first uses the pool there is none, and all reads as zero.
        if (objects.is_valid() && counts.working <= counts.existing &&
            counts.existing <= INT16_MAX) {
            wire::Message(*context_.out, wire::Type::Pool)
                .numbers(monotonic_now(), counts.existing, counts.working, queued, suspended);
        }
        const Nanos cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
        // A reading that looks fields up is slow, and says nothing of the next.
        const Nanos usual = std::min(cost, std::exchange(last_cost_, cost));
        due_ = now + std::clamp(usual * kCostShare, kInterval, kLongestInterval);
    }

private:
    using Object = ManagedObjects::Object;

    static constexpr Nanos kInterval = 90 * kMillisecond;
    // Each worker has a queue of its own. Readings are spaced out to this part of one CPU.
    static constexpr Nanos kCostShare = 500;
    static constexpr Nanos kLongestInterval = kSecond;
    static constexpr size_t kMostSegments = 4096;

    // The ends are read one after the other, and can cross.
    static uint64_t distance(uint32_t head, uint32_t tail) {
        return static_cast<uint64_t>(std::max(static_cast<int32_t>(tail - head), 0));
    }

    static uint64_t items_in_segment(const Object& segment) {
        const auto tail = segment.value<uint32_t>(bcl::kSegmentEnds, 2 * bcl::kCacheLine);
        const auto head = segment.value<uint32_t>(bcl::kSegmentEnds, bcl::kCacheLine);
        // A full segment is closed by moving its tail on by twice its size.
        const uint32_t size = segment[bcl::kSegmentSlots].length();
        return distance(head, tail - (distance(head, tail) > size ? 2 * size : 0));
    }

    static uint64_t queued_items(ManagedObjects& objects) {
        uint64_t count = 0;
        bcl::for_each_place_of_work(
            objects, kMostSegments, [&](const Object&) { ++count; },
            [&](const Object& segment) { count += items_in_segment(segment); },
            [&](const Object& queue) {
                const auto tail = queue.value<uint32_t>(bcl::kLocalQueueTail);
                count += distance(queue.value<uint32_t>(bcl::kLocalQueueHead), tail);
            });
        return count;
    }

    FeatureContext context_;
    Nanos due_ = 0;
    Nanos last_cost_ = 0;
};

} // namespace clrscope::agent
