#include "profile/activity.h"

#include "os/parallel.h"

namespace clrscope::profile {
namespace {

class Tally {
public:
    Tally(const Profile& profile, const Selection& selection, const Steps& steps)
        : profile_(&profile), selection_(&selection), steps_(steps),
          series_(profile.threads.size()), in_range_(profile.threads.size()) {}

    // A sample, an allocation or a throw.
    template <class Row> void add(const Row& row, uint64_t weight) {
        if (takes(row)) {
            in_range_[row.thread] += selection_->takes(row.thread, row.time) ? weight : 0;
            add_to_step(row.thread, row.time, weight);
        }
    }

    void add_blocked(const Sample& sample) {
        if (!takes(sample)) {
            return;
        }
        const Span whole = span_of(sample);
        const bool is_inside = whole.start >= selection_->from && whole.end <= selection_->to;
        in_range_[sample.thread] +=
            is_inside ? sample.weight : whole.within({selection_->from, selection_->to}).length();
        const Span span = whole.within({steps_.start, steps_.start + steps_.count * steps_.length});
        for (Nanos at = span.start; at < span.end;) {
            const Nanos next =
                std::min(span.end, at + steps_.length - (at - steps_.start) % steps_.length);
            add_to_step(sample.thread, at, next - at);
            at = next;
        }
    }

    void add_to(Activity& activity) const {
        series_.for_each([&](ThreadId thread, const Activity::Series& own) {
            activity.in_range[thread] += in_range_[thread];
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

    template <class Row> bool takes(const Row& row) const {
        return selection_->threads[row.thread] != 0 &&
               (selection_->requests.size() == 0 ||
                selection_->takes(profile_->context_of(row.stack)));
    }

    void add_to_step(ThreadId thread, Nanos time, uint64_t weight) {
        // Rows come nearly in the order of time, and a division is slow.
        if (time - step_start_ >= steps_.length) {
            step_ = time < steps_.start ? steps_.count : (time - steps_.start) / steps_.length;
            step_start_ = step_ < steps_.count ? steps_.start + step_ * steps_.length : kNowhere;
        }
        if (step_ < steps_.count) {
            Activity::Series& series = series_[thread];
            if (series.empty()) {
                series.resize(steps_.count);
            }
            series[step_] += weight;
        }
    }

    const Profile* profile_;
    const Selection* selection_;
    Steps steps_;
    size_t step_ = SIZE_MAX;
    Nanos step_start_ = kNowhere;
    Table<ThreadId, Activity::Series> series_;
    Table<ThreadId, uint64_t> in_range_;
};

} // namespace

Steps Steps::over(Span span, size_t most) {
    const Nanos length = std::max<Nanos>((span.length() + most - 1) / most, 1);
    return {span.start, length, (span.length() + length - 1) / length};
}

Activity activity_of(const Profile& profile, std::string_view metric, const Selection& selection,
                     const Steps& steps) {
    const bool counts_blocked = metric != kWallMetric;
    std::vector tallies(os::lane_count(), Tally(profile, selection, steps));
    if (const auto blocks = profile.samples.find(metric); blocks != profile.samples.end()) {
        os::in_parallel(blocks->second.size(), [&](size_t block, size_t lane) {
            Tally tally = std::move(tallies[lane]); // off the cache line of the other lanes
            for (const Sample& sample : blocks->second[block]) {
                if (!sample.blocked) {
                    tally.add(sample, sample.weight);
                } else if (counts_blocked) {
                    tally.add_blocked(sample);
                }
            }
            tallies[lane] = std::move(tally);
        });
    } else if (metric == kAllocMetric) {
        for (const Allocation& each : profile.allocations) {
            tallies[0].add(each, each.counted ? each.bytes : 0);
        }
    } else if (metric == kExceptionsMetric) {
        for (const Throw& each : profile.throws) {
            tallies[0].add(each, each.count);
        }
    }
    Activity activity{
        Activity::Series(steps.count), {}, Table<ThreadId, uint64_t>(profile.threads.size())};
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
