#pragma once

#include "profile/function_totals.h"
#include "profile/renaming.h"
#include "profile/sites.h"
#include "profile/stalls.h"

namespace clrscope::profile {

// A profile with all that follows from it under any metric, range and thread.
struct Prepared {
    // Of the filter it takes only what defines stalls.
    Prepared(Profile source, const Filter& filter);

    Profile profile;
    std::vector<Waited> waits;
    Stalls stalls;
    Sites sites;
};

// One metric of a profile under one filter, with the sums that reports and exports start from.
struct Analysis {
    Analysis(Profile source, const Filter& filter);
    Analysis(std::shared_ptr<const Prepared> source, const Filter& filter);

    // Fails if it is not known.
    Metric metric() const;
    // Empty where it is as in a recording.
    ImportedMetric imported() const;
    bool has_only_stacks() const { return profile.import.only_stacks; }
    // Of a metric of bytes: whether the number and the sizes of the objects are known.
    bool knows_objects() const { return profile.import.has_object_sizes; }
    bool has_metric(std::string_view name) const {
        return std::ranges::count(profile.settings.metrics, name) != 0;
    }
    bool is_sampled_time() const {
        return !has_only_stacks() &&
               (selection.metric == kCpuMetric || selection.metric == kWallMetric ||
                selection.metric == kStallsMetric);
    }
    uint64_t total() const { return selection.weight.total; }
    bool is_of_calls() const {
        return !has_only_stacks() &&
               (selection.metric == kCallsMetric || selection.metric == kCallTimeMetric);
    }
    const std::string& name_of(FunctionId function) const {
        return profile.functions[function].name;
    }

    // CPU time that the kernel counted and no sample stands for. Unknown under some filters.
    std::optional<Nanos> unsampled_cpu() const {
        if (selection.metric != kCpuMetric || !selection.whole_processes || profile.import) {
            return std::nullopt;
        }
        return elapsed(total() + totals.agent_cpu + totals.lost_cpu, totals.kernel_cpu);
    }

    // Samples of the metric, in the selected processes' whole recording.
    uint64_t lost() const;
    // The metric is made of allocation ticks, which favour some stacks.
    bool is_biased() const {
        return !has_only_stacks() && tracking.method == AllocationMethod::Ticks &&
               (selection.metric == kAllocMetric || selection.metric == kLiveMetric);
    }
    // Half the 95% interval of an estimate of bytes. Nothing where the samples are biased, or not
    // known.
    std::optional<uint64_t> error_of(const Weight& weight) const;

    // From when to when the selected processes were recorded, within the filter.
    std::pair<Nanos, Nanos> period() const;
    // The sum of that time over the processes.
    Nanos process_time() const;

    // Those that pass the filter, whatever the metric is.
    template <class Visit> void for_each_allocation(const Visit& visit) const {
        for (const Allocation& allocation : profile.allocations) {
            if (selection.takes(allocation.thread, allocation.time) &&
                selection.takes(profile.context_of(allocation.stack))) {
                visit(allocation);
            }
        }
    }

    // Samples for each second of the metric.
    double real_rate() const {
        return total() == 0 ? 0
                            : static_cast<double>(selection.weight.samples) / to_seconds(total());
    }

    std::shared_ptr<const Prepared> prepared;
    const Profile& profile;
    const std::vector<Waited>& waits;
    const Stalls& stalls;
    const Sites& sites;
    Selection selection;
    CallTree tree;
    Table<FunctionId, FunctionTotals> functions;
    ProcessTotals totals;
    Tracking tracking;
};

} // namespace clrscope::profile
