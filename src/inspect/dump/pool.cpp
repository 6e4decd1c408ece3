#include "inspect/dump/tasks.h"

namespace clrscope::inspect {
namespace {

constexpr size_t kMostSegments = 100'000;
constexpr size_t kMostTimers = 100'000'000;

std::optional<process::Pool::Counts> counts_of(const Object& pool) {
    if (!pool.has("_separated.counts._data")) {
        return std::nullopt;
    }
    const auto part = [data = pool.pointer("_separated.counts._data")](unsigned index) {
        return static_cast<uint32_t>((data >> (16 * index)) & UINT16_MAX);
    };
    return {{part(1), part(0), part(2), static_cast<uint32_t>(pool.number("_minThreads")),
             static_cast<uint32_t>(pool.number("_maxThreads"))}};
}

// Both kinds of queue clear the slot of an item that is taken.
std::vector<Object> arrays_of_work(Inspector& inspector) {
    const Object work = inspector.static_field("System.Threading.ThreadPool.s_workQueue");
    std::vector<Object> queues = work["_assignableWorkItemQueues"].items();
    for (const auto* field : {"workItems", "highPriorityWorkItems", "lowPriorityWorkItems"}) {
        queues.push_back(work[field]);
    }
    std::vector<Object> arrays;
    for (const Object& queue : queues) {
        for (Object segment = queue["_head"]; segment && arrays.size() < kMostSegments;
             segment = segment["_nextSegment"]) {
            arrays.push_back(segment["_slots"]);
        }
    }
    for (const auto* field : {"_queues", "s_queues"}) {
        for (const Object& queue :
             inspector
                 .static_field(
                     std::string("System.Threading.ThreadPoolWorkQueue.WorkStealingQueueList.") +
                     field)
                 .items()) {
            arrays.push_back(queue["m_array"]);
        }
    }
    return arrays;
}

std::vector<process::Timers> read_timers(Inspector& inspector, Tasks& tasks) {
    const auto time = [](int64_t milliseconds) {
        return milliseconds == UINT32_MAX ? 0 : static_cast<Nanos>(milliseconds) * kMillisecond;
    };
    std::map<std::tuple<std::string, std::string, Nanos>, process::Timers> groups;
    size_t seen = 0;
    for (const Object& queue :
         inspector.static_field("System.Threading.TimerQueue.Instances").items()) {
        for (const auto* list : {"_shortTimers", "_longTimers"}) {
            for (Object timer = queue[list]; timer && ++seen < kMostTimers;
                 timer = timer["_next"]) {
                const Object state = timer["_state"];
                process::Timers own{state.is(kTaskType)
                                        ? "Task.Delay in " + tasks.name_of_waiter(state)
                                        : tasks.name_of_work(timer),
                                    std::string(state.is(kTaskType) ? "" : state.type()), 0,
                                    time(timer.number("_dueTime")), time(timer.number("_period"))};
                process::Timers& group =
                    groups.try_emplace({own.callback, own.state, own.period}, own).first->second;
                ++group.count;
                group.due = std::min(group.due, own.due);
            }
        }
    }
    std::vector<process::Timers> timers;
    timers.reserve(groups.size());
    for (auto& [key, group] : groups) {
        timers.push_back(std::move(group));
    }
    std::ranges::stable_sort(timers, std::greater(), &process::Timers::count);
    return timers;
}

} // namespace

process::Pool read_pool(Inspector& inspector) {
    Tasks tasks(inspector);
    process::Pool pool;
    pool.counts =
        counts_of(inspector.static_field("System.Threading.PortableThreadPool.ThreadPoolInstance"));
    std::map<std::string, uint64_t> work;
    // Some releases take one item ahead.
    if (const Object next = inspector.static_field(
            "System.Threading.ThreadPool.s_workQueue")["_nextWorkItemToProcess"]) {
        ++pool.queued;
        ++work[tasks.name_of_work(next)];
    }
    for (const Object& array : arrays_of_work(inspector)) {
        for (const Object& item : array.items(array.has("Item") ? "Item" : "")) {
            ++pool.queued;
            ++work[tasks.name_of_work(item)];
        }
    }
    pool.work = sorted_tallies(work);
    pool.timers = read_timers(inspector, tasks);
    return pool;
}

} // namespace clrscope::inspect
