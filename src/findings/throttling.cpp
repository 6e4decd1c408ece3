#include "findings/finding.h"
#include "support/text.h"

namespace clrscope::findings {

void find_throttling(const profile::Analysis& analysis, std::vector<Finding>& out) {
    const profile::ProcessTotals& totals = analysis.totals;
    if (totals.throttled_periods != 0) {
        out.push_back(
            {"cpu-throttled",
             fmt::format(
                 "A cgroup CPU limit throttled the process in {} of {} of the recording, for "
                 "{} over all CPUs. Raise the limit, or use less CPU.",
                 format_count(totals.throttled_periods), counted(totals.limit_periods, "period"),
                 format_time(totals.throttled_time)),
             totals.throttled_time});
    }
}

} // namespace clrscope::findings
