#pragma once

// The thread pool and the timers.

#include "clr/bcl/classes.h"
#include <algorithm>

namespace clrscope::clr::bcl {

inline constexpr Static kThreadPool{"System.Threading.PortableThreadPool", "ThreadPoolInstance"};
inline constexpr Static kWorkQueue{"System.Threading.ThreadPool", "s_workQueue"};
inline constexpr Static kLocalQueues{"System.Threading.ThreadPoolWorkQueue.WorkStealingQueueList",
                                     "_queues", "s_queues"};

// The class library pads fields that many threads write by this much.
constexpr size_t kCacheLine = 64;
// The pool's struct whose second cache line starts with ThreadCounts.
constexpr std::string_view kPoolCountsHolder = "_separated";
struct ThreadCounts {
    uint16_t working, existing, goal, unused;
};
constexpr std::string_view kPoolCounts = "_separated.counts._data";
constexpr std::string_view kPoolMinimum = "_minThreads";
constexpr std::string_view kPoolMaximum = "_maxThreads";

constexpr std::string_view kSegmentSlots = "_slots";
constexpr std::string_view kSlotItem = "Item";
constexpr size_t kSlotSize = 16; // and the item comes first
constexpr std::string_view kSegmentEnds =
    "_headAndTail"; // each starts a cache line after the first
constexpr std::string_view kLocalQueueItems = "m_array";
constexpr std::string_view kLocalQueueHead = "m_headIndex";
constexpr std::string_view kLocalQueueTail = "m_tailIndex";

// Of a ring in a running process, whose ends are read one after the other, and can cross.
struct QueuedItems {
    uint32_t head;
    uint32_t count;

    static QueuedItems between(uint32_t head, uint32_t tail) {
        return {head, static_cast<uint32_t>(std::max(static_cast<int32_t>(tail - head), 0))};
    }
};

QueuedItems items_of_segment(const auto& segment) {
    const auto tail = segment.template value<uint32_t>(kSegmentEnds, 2 * kCacheLine);
    const auto head = segment.template value<uint32_t>(kSegmentEnds, kCacheLine);
    // A full segment is closed by moving its tail on by twice its size.
    const uint32_t size = segment[kSegmentSlots].length();
    return QueuedItems::between(
        head, tail - (QueuedItems::between(head, tail).count > size ? 2 * size : 0));
}

QueuedItems items_of_local_queue(const auto& queue) {
    const auto tail = queue.template value<uint32_t>(kLocalQueueTail);
    return QueuedItems::between(queue.template value<uint32_t>(kLocalQueueHead), tail);
}

// Visits every place where work waits for a thread: a single item, a segment of a ConcurrentQueue,
// or a worker's own queue. `objects` is any reader with `static_field`.
void for_each_place_of_work(auto& objects, size_t most_segments, const auto& on_item,
                            const auto& on_segment, const auto& on_local_queue) {
    const auto on_queue = [&](const auto& queue) {
        auto segment = queue["_head"];
        for (size_t seen = 0; segment && seen < most_segments; ++seen) {
            on_segment(segment);
            segment = segment["_nextSegment"];
        }
    };
    const auto work = objects.static_field(kWorkQueue);
    on_queue(work["workItems"]);
    on_queue(work["highPriorityWorkItems"]);
    work["_assignableWorkItemQueues"].for_each_item(on_queue);
    // Only some releases have these two.
    on_queue(work.if_present("lowPriorityWorkItems"));
    // It has been taken from a queue for the next worker that wakes up. That may never happen in
    // a starved pool, so it counts, although ThreadPool.PendingWorkItemCount leaves it out.
    if (const auto next = work.if_present("_nextWorkItemToProcess")) {
        on_item(next);
    }
    objects.static_field(kLocalQueues).for_each_item(on_local_queue);
}

inline constexpr Static kTimerQueues{"System.Threading.TimerQueue", "Instances"};
constexpr std::array<std::string_view, 2> kTimerLists{"_shortTimers", "_longTimers"};
constexpr std::string_view kTimerType = "System.Threading.TimerQueueTimer";
constexpr std::string_view kTimerNext = "_next";
constexpr std::string_view kTimerCallback = "_timerCallback";
constexpr std::string_view kTimerState = "_state";
constexpr std::string_view kTimerDue = "_dueTime";
constexpr std::string_view kTimerPeriod = "_period";

// Methods.
constexpr std::string_view kWorkerStart =
    "System.Threading.PortableThreadPool.WorkerThread.WorkerThreadStart";
constexpr std::string_view kDispatchWork = "System.Threading.ThreadPoolWorkQueue.Dispatch";
constexpr std::string_view kFireTimer = "System.Threading.TimerQueueTimer.Fire";

} // namespace clrscope::clr::bcl
