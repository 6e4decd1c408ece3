#include "findings/finding.h"
#include "profile/endpoints.h"
#include "profile/scopes.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::findings {

using namespace profile;

void find_scope_gaps(const Analysis& analysis, std::vector<Finding>& out) {
    const Profile& profile = analysis.profile;
    const Following following = following_of(analysis);
    if (following.unmarked_tests != 0) {
        out.push_back(
            {"unmarked-tests",
             fmt::format("The work of {} is not told apart, and counts as outside any test. That "
                         "needs the main profiler slot, which a code coverage tool or an APM agent "
                         "may have taken, and an assembly that cannot be unloaded.",
                         counted(following.unmarked_tests, "test method"))});
    } else if (profile.settings.has_tests && profile.test_runs.empty()) {
        out.push_back({"no-tests", "No test method of xUnit, NUnit or MSTest ran in a recorded "
                                   "process, so there is no table of tests."});
    }
    if (const std::set names(following.missed_regions.begin(), following.missed_regions.end());
        !names.empty()) {
        out.push_back({"missed-regions",
                       fmt::format("These regions or labels had begun before the recording, so "
                                   "they lack that work: {}. Start the program with `clrscope run` "
                                   "to have all.",
                                   some_of(names))});
    }
}

} // namespace clrscope::findings
