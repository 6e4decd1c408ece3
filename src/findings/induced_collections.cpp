#include "findings/blame.h"
#include "findings/finding.h"
#include "profile/collections.h"

namespace clrscope::findings {

void find_induced_collections(const profile::Analysis& analysis, std::vector<Finding>& out) {
    const auto collections = profile::selected_collections(analysis);
    Blame induced(analysis);
    Nanos pause = 0;
    for (const profile::Collection* collection : collections) {
        if (profile::is_induced(collection->reason)) {
            induced.add(*collection);
            pause += collection->pause();
        }
    }
    if (induced.total() != 0) {
        out.push_back(
            {"induced-collections",
             fmt::format(
                 "The program asked for {} of {} itself, which paused it for {}. {}. Remove the "
                 "call unless it has a reason: the GC chooses its moments better.",
                 format_count(induced.total()), counted(collections.size(), "collection"),
                 format_time(pause), induced.largest_by_count()),
             pause});
    }
}

} // namespace clrscope::findings
