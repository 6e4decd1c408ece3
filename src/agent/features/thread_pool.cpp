#include "agent/features/thread_pool.h"

namespace clrscope::agent {
namespace {

using clr::layout::kCacheLine;

constexpr Nanos kInterval = 90 * kMillisecond;
// Each worker has a queue of its own. Readings are spaced out to this part of one CPU.
constexpr Nanos kCostShare = 500;
constexpr Nanos kLongestInterval = kSecond;
constexpr size_t kMostSegments = 4096;

struct ThreadCounts {
    int16_t working;
    int16_t existing;
};

// The ends are read one after the other, and can cross.
uint64_t distance(uint32_t head, uint32_t tail) {
    return static_cast<uint64_t>(std::max(static_cast<int32_t>(tail - head), 0));
}

} // namespace

void ThreadPool::on_batch(Nanos now) {
    ManagedObjects& objects = *context_.objects;
    if (now < due_ || context_.notes->is_client_behind() || !objects.begin()) {
        return;
    }
    const Nanos cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const Nanos suspended = context_.suspensions->total();
    const Address pool = objects.reference(objects.core_library(), pool_);
    const auto counts = objects.value<ThreadCounts>(pool, "_separated", kCacheLine);
    const uint64_t queued = queued_items(objects.reference(objects.core_library(), queue_));
    // Until the program first uses the pool there is none, and all reads as zero.
    if (objects.is_valid() && counts.working >= 0 && counts.working <= counts.existing) {
        wire::Message(*context_.out, wire::Type::Pool)
            .numbers(monotonic_now(), counts.existing, counts.working, queued, suspended);
    }
    const Nanos cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
    // A reading that looks fields up is dear, and says nothing of the next.
    const Nanos usual = std::min(cost, std::exchange(last_cost_, cost));
    due_ = now + std::clamp(usual * kCostShare, kInterval, kLongestInterval);
}

// As ThreadPool.PendingWorkItemCount has it.
uint64_t ThreadPool::queued_items(Address work_queue) {
    ManagedObjects& objects = *context_.objects;
    uint64_t count = length_of(objects.reference(work_queue, "workItems")) +
                     length_of(objects.reference(work_queue, "highPriorityWorkItems"));
    objects.for_each_item(objects.reference(work_queue, "_assignableWorkItemQueues"),
                          [&](Address queue) { count += length_of(queue); });
    objects.for_each_item(
        objects.reference(objects.core_library(), own_queues_), [&](Address queue) {
            const auto tail = objects.value<uint32_t>(queue, "m_tailIndex");
            count += distance(objects.value<uint32_t>(queue, "m_headIndex"), tail);
        });
    return count;
}

uint64_t ThreadPool::length_of(Address concurrent_queue) {
    ManagedObjects& objects = *context_.objects;
    uint64_t count = 0;
    Address segment = objects.reference(concurrent_queue, "_head");
    for (size_t seen = 0; segment != 0 && seen < kMostSegments; ++seen) {
        auto tail = objects.value<uint32_t>(segment, "_headAndTail", 2 * kCacheLine);
        const auto head = objects.value<uint32_t>(segment, "_headAndTail", kCacheLine);
        // A full segment is closed by moving its tail on by twice its size.
        const uint32_t size = objects.length(objects.reference(segment, "_slots"));
        tail -= distance(head, tail) > size ? 2 * size : 0;
        count += distance(head, tail);
        segment = objects.reference(segment, "_nextSegment");
    }
    return count;
}

} // namespace clrscope::agent
