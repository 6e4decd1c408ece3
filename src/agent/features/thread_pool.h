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

    static uint64_t queued_items(ManagedObjects& objects) {
        uint64_t count = 0;
        bcl::for_each_place_of_work(
            objects, kMostSegments, [&](const Object&) { ++count; },
            [&](const Object& segment) { count += bcl::items_of_segment(segment).count; },
            [&](const Object& queue) { count += bcl::items_of_local_queue(queue).count; });
        return count;
    }

    FeatureContext context_;
    Nanos due_ = 0;
    Nanos last_cost_ = 0;
};

} // namespace clrscope::agent
