#include "profile/activity.h"

#include "os/parallel.h"

namespace clrscope::profile {
namespace {

class Tally {
public:
    Tally(const Table<ThreadId, uint8_t>& threads, const Steps& steps)
        : threads_(&threads), steps_(steps), series_(threads.size()) {}

    void add(ThreadId thread, Nanos time, uint64_t weight) {
        // Rows come nearly in the order of time, and a division is slow.
        if (time - step_start_ >= steps_.length) {
            step_ = time < steps_.start ? steps_.count : (time - steps_.start) / steps_.length;
            step_start_ = step_ < steps_.count ? steps_.start + step_ * steps_.length : kNowhere;
        }
        if (step_ < steps_.count && (*threads_)[thread] != 0) {
            Activity::Series& series = series_[thread];
            if (series.empty()) {
                series.resize(steps_.count);
            }
            series[step_] += weight;
        }
    }

    void add(const Sample& sample) {
        if (!sample.blocked) {
            add(sample.thread, sample.time, sample.weight);
            return;
        }
        const Span span =
            span_of(sample).within({steps_.start, steps_.start + steps_.count * steps_.length});
        for (Nanos at = span.start; at < span.end;) {
            const Nanos next =
                std::min(span.end, at + steps_.length - (at - steps_.start) % steps_.length);
            add(sample.thread, at, next - at);
            at = next;
        }
    }

    void add_to(Activity& activity) const {
        series_.for_each([&](ThreadId thread, const Activity::Series& own) {
            if (own.empty()) {
                return;
            }
            Activity::Series& sum = activity.by_thread[thread];
            sum.resize(own.size());
            for (size_t step = 0; step < own.size(); ++step) {
                sum[step] += own[step];
                activity.total[step] += own[step];
            }
        });
    }

private:
    static constexpr Nanos kNowhere = UINT64_MAX / 2;

    const Table<ThreadId, uint8_t>* threads_;
    Steps steps_;
    size_t step_ = SIZE_MAX;
    Nanos step_start_ = kNowhere;
    Table<ThreadId, Activity::Series> series_;
};

} // namespace

Steps Steps::over(Span span, size_t most) {
    const Nanos length = std::max<Nanos>((span.length() + most - 1) / most, 1);
    return {span.start, length, (span.length() + length - 1) / length};
}

Activity activity_of(const Profile& profile, std::string_view metric,
                     const Table<ThreadId, uint8_t>& threads, const Steps& steps) {
    const bool counts_blocked = metric != kWallMetric;
    std::vector tallies(os::lane_count(), Tally(threads, steps));
    if (const auto blocks = profile.samples.find(metric); blocks != profile.samples.end()) {
        os::in_parallel(blocks->second.size(), [&](size_t block, size_t lane) {
            Tally tally = std::move(tallies[lane]); // off the cache line of the other lanes
            for (const Sample& sample : blocks->second[block]) {
                if (!sample.blocked || counts_blocked) {
                    tally.add(sample);
                }
            }
            tallies[lane] = std::move(tally);
        });
    } else if (metric == kAllocMetric) {
        for (const Allocation& each : profile.allocations) {
            tallies[0].add(each.thread, each.time, each.counted ? each.bytes : 0);
        }
    } else if (metric == kExceptionsMetric) {
        for (const Throw& each : profile.throws) {
            tallies[0].add(each.thread, each.time, each.count);
        }
    }
    Activity activity{Activity::Series(steps.count), {}};
    for (const Tally& tally : tallies) {
        tally.add_to(activity);
    }
    return activity;
}

std::vector<std::optional<uint64_t>>
heap_sizes(const Profile& profile, const std::vector<ProcessId>& processes, const Steps& steps) {
    std::vector<std::optional<uint64_t>> sizes(steps.count);
    for (const ProcessId process : processes) {
        std::map<Nanos, uint64_t> after;
        for (const Collection& each : profile.collections) {
            if (profile.threads[each.thread].process == process && !each.sizes.empty()) {
                after[each.time + each.duration] = each.sum(&GenerationSizes::after);
            }
        }
        for (size_t step = 0; step < steps.count; ++step) {
            const Nanos start = steps.start + step * steps.length;
            const auto next = after.upper_bound(start + steps.length);
            if (next != after.begin() && start <= profile.processes[process].totals.end) {
                sizes[step] = sizes[step].value_or(0) + std::prev(next)->second;
            }
        }
    }
    return sizes;
}

} // namespace clrscope::profile
