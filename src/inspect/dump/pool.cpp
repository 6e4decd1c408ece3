#include "clr/bcl/thread_pool.h"
#include "inspect/dump/tasks.h"

namespace clrscope::inspect {
namespace {

constexpr size_t kMostSegments = 100'000;
constexpr size_t kMostTimers = 100'000'000;

std::optional<process::Pool::Counts> counts_of(const Object& pool) {
    if (!pool.has(bcl::kPoolCounts)) {
        return std::nullopt;
    }
    const auto counts = std::bit_cast<bcl::ThreadCounts>(pool.number(bcl::kPoolCounts));
    return {{counts.existing, counts.working, counts.goal,
             static_cast<uint32_t>(pool.number(bcl::kPoolMinimum)),
             static_cast<uint32_t>(pool.number(bcl::kPoolMaximum))}};
}

std::vector<process::Timers> read_timers(Inspector& inspector, Tasks& tasks) {
    const auto time = [](int64_t milliseconds) {
        return milliseconds == UINT32_MAX ? 0 : static_cast<Nanos>(milliseconds) * kMillisecond;
    };
    std::map<std::tuple<std::string, std::string, Nanos>, process::Timers> groups;
    size_t seen = 0;
    for (const Object& queue : inspector.static_field(bcl::kTimerQueues).items()) {
        for (const std::string_view list : bcl::kTimerLists) {
            for (Object timer = queue[list]; timer && ++seen < kMostTimers;
                 timer = timer[bcl::kTimerNext]) {
                const Object state = timer[bcl::kTimerState];
                process::Timers own{
                    state.is(Role::Task) ? "Task.Delay in " + tasks.name_of_waiter(state)
                                         : tasks.name_of_work(timer),
                    std::string(state.is(Role::Task) ? "" : state.type()), 0,
                    time(timer.number(bcl::kTimerDue)), time(timer.number(bcl::kTimerPeriod))};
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
    pool.counts = counts_of(inspector.static_field(bcl::kThreadPool));
    std::map<std::string, uint64_t> work;
    const auto add = [&](const Object& item) {
        ++pool.queued;
        ++work[tasks.name_of_work(item)];
    };
    // Both kinds of queue clear the slot of an item that is taken.
    bcl::for_each_place_of_work(
        inspector, kMostSegments, add,
        [&](const Object& segment) {
            std::ranges::for_each(segment[bcl::kSegmentSlots].items(bcl::kSlotItem), add);
        },
        [&](const Object& queue) { queue[bcl::kLocalQueueItems].for_each_item(add); });
    pool.work = sorted_tallies(work);
    pool.timers = read_timers(inspector, tasks);
    return pool;
}

} // namespace clrscope::inspect
