#pragma once

#include "profile/function_totals.h"
#include "profile/sites.h"
#include "profile/stalls.h"
#include "support/lazy.h"

namespace clrscope::profile {

// Another tool's file can have metrics of its own. Nothing for one of a later release.
std::optional<Metric> metric_of(const Profile& profile, std::string_view name);

// A profile with all that follows from it under any metric, range and thread.
struct Prepared {
    // Of the filter it takes only what defines stalls, and which frames and overloads are shown.
    Prepared(Profile source, const Filter& filter);

    Profile profile;
    std::vector<Waited> waits;
    BusyPeriods busy_periods;
    Sites sites;
    bool only_mine; // the frames that tell categories and tiers are gone
};

// How far a function's share of the sampled CPU time can be from the truth, each from 0 to 1.
struct ShareError {
    double by_chance = 0; // the 95% interval of a share of one half, which is the widest
    double in_step = 0;   // from work that repeats in step with the kernel's tick
    double unsampled = 0; // from CPU time without samples

    double total() const { return std::min(1., by_chance + in_step + unsampled); }
};

// One metric of a profile under one filter, with the sums that reports and exports start from.
struct Analysis {
    Analysis(Profile source, const Filter& filter);
    Analysis(const std::shared_ptr<const Prepared>& source, const Filter& filter);
    Analysis(std::shared_ptr<const Prepared> source, Selection chosen);

    const Metric& metric() const { return metric_; }
    // Empty where it is as in a recording.
    ImportedMetric imported() const;
    bool has_only_stacks() const { return profile.import.only_stacks; }
    // Of a metric of bytes: whether the number and the sizes of the objects are known.
    bool knows_objects() const { return profile.import.has_object_sizes; }
    bool has_metric(std::string_view name) const {
        return std::ranges::count(profile.settings.metrics, name) != 0;
    }
    bool is_measured(Measure how) const { return !has_only_stacks() && metric().measure == how; }
    bool is_sampled_time() const { return is_measured(Measure::SampledTime); }
    bool has(Section section) const { return !has_only_stacks() && metric().has(section); }
    uint64_t total() const { return selection.weight.total; }
    bool is_of_calls() const { return has(Section::Calls); }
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
        return has(Section::Types) && tracking.method == AllocationMethod::Ticks;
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
    const Sites& sites;
    Selection selection;
    Stalls stalls;
    CallTree tree;
    Table<FunctionId, FunctionTotals> functions;
    ProcessTotals totals;
    Tracking tracking;
    // It takes a pass over all samples, so share_error.h works it out only when it is asked.
    std::unique_ptr<Lazy<std::optional<ShareError>>> known_share_error =
        std::make_unique<Lazy<std::optional<ShareError>>>();

private:
    Metric metric_;
};

} // namespace clrscope::profile
