#include "findings/finding.h"
#include "profile/exceptions.h"
#include "support/text.h"

namespace clrscope::findings {

void find_exception_storms(const profile::Analysis& analysis, std::vector<Finding>& out) {
    using namespace profile;
    constexpr uint64_t kLeastCount = 100;
    constexpr double kLeastRate = 50;
    // What a throw through a few frames takes. It only places the finding among the others.
    constexpr Nanos kUsualCost = 20'000;
    const std::vector<ThrowSite> sites = throw_sites(analysis);
    uint64_t all = 0;
    for (const ThrowSite& site : sites) {
        all += site.count;
    }
    const auto [start, end] = analysis.period();
    const double rate = static_cast<double>(all) / to_seconds(std::max(end - start, kMillisecond));
    if (all < kLeastCount || rate < kLeastRate) {
        return;
    }
    const ThrowSite& first = sites.front();
    const auto catcher = first.catchers.front().first;
    const Profile& profile = analysis.profile;
    out.push_back(at_site(
        profile, first.site,
        {"exception-storm",
         fmt::format(
             "{} were thrown, {} a second. {} of them are {} from {}{}. Each costs "
             "microseconds: test first, or use a Try method. `--metric exceptions` shows all.",
             counted(all, "exception"), format_count(static_cast<uint64_t>(rate)),
             format_share(first.count, all), leaf_of(analysis.profile, first.site),
             place_of(analysis.profile, first.site),
             catcher ? ", caught in " + analysis.name_of(*catcher) : ""),
         all * kUsualCost}));
}

} // namespace clrscope::findings
