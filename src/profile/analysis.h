#pragma once

#include "profile/function_totals.h"
#include "profile/renaming.h"

namespace clrscope::profile {

// One metric of a profile under one filter, with the sums that reports and exports start from.
struct Analysis {
    Analysis(Profile source, const Filter& filter)
        : profile(with_twins_merged(std::move(source))), selection(select(profile, filter)),
          tree(build_call_tree(profile, selection)), functions(function_totals(profile, tree)),
          totals(totals_of(profile, selection)) {}

    uint64_t total() const { return selection.weight.total; }
    const std::string& name_of(FunctionId function) const {
        return profile.functions[function].name;
    }

    // CPU time that the kernel counted and no sample stands for. Unknown under some filters.
    std::optional<Nanos> unsampled_cpu() const {
        if (selection.metric != kCpuMetric || !selection.whole_processes) {
            return std::nullopt;
        }
        return elapsed(total() + totals.agent_cpu + totals.lost_cpu, totals.kernel_cpu);
    }

    // Samples for each second of the metric.
    double real_rate() const {
        return total() == 0 ? 0
                            : static_cast<double>(selection.weight.samples) / to_seconds(total());
    }

    Profile profile;
    Selection selection;
    CallTree tree;
    Table<FunctionId, FunctionTotals> functions;
    ProcessTotals totals;
};

} // namespace clrscope::profile
