#include "profile/exceptions.h"
#include "reports/sections.h"
#include "reports/wording.h"

namespace clrscope::reports {

void write_throw_sites(const profile::Analysis& analysis, size_t rows, formats::Output& out) {
    using namespace profile;
    constexpr size_t kMessagesListed = 2;
    constexpr size_t kCatchersListed = 3;
    out.print("\n{:>16}  Exceptions, by type and line\n", "thrown");
    const std::vector<ThrowSite> sites = throw_sites(analysis);
    for (const ThrowSite& site : first_of(sites, rows)) {
        out.print("{}  {} from {}\n", weight_columns(analysis, site.count),
                  name_text(leaf_of(analysis.profile, site.site)),
                  name_text(place_of(analysis.profile, site.site)));
        for (const auto& [message, count] : first_of(site.messages, kMessagesListed)) {
            out.print("{:20}\"{}\"\n", "", printable(message, kLongestName));
        }
        if (site.messages.size() > kMessagesListed) {
            out.print("{:20}and {}{}\n", "", site.with_sampled_message != 0 ? "at least " : "",
                      counted(site.messages.size() - kMessagesListed, "other message"));
        }
        for (const auto& [catcher, count] : first_of(site.catchers, kCatchersListed)) {
            out.print("{:20}{} {}\n", "", count == site.count ? "all" : format_count(count),
                      catcher ? "caught in " + function_label(analysis, *catcher)
                              : "not seen to be caught");
        }
    }
}

} // namespace clrscope::reports
