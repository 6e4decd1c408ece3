#include "findings/finding.h"
#include "profile/collections.h"
#include "support/text.h"

namespace clrscope::findings {

void find_long_pauses(const profile::Analysis& analysis, std::vector<Finding>& out) {
    constexpr Nanos kLeastWorthSaying = 200 * kMillisecond;
    const profile::Pauses pauses(profile::selected_collections(analysis));
    const Nanos time = profile::collected_time(analysis);
    if (pauses.total() >= std::max(kLeastWorthSaying, time / 10)) {
        out.push_back(
            {"gc-pauses",
             fmt::format("GCs suspend the program for {} of the time, and for up to {} at once. "
                         "`--metric gc` shows what triggers them.",
                         format_share(pauses.total(), time), format_time(pauses.percentile(100))),
             cost_of_collections(analysis)});
    }
}

} // namespace clrscope::findings
