#include "findings/blame.h"
#include "findings/finding.h"
#include "profile/memory_use.h"

namespace clrscope::findings {

void find_mid_life_promotion(const profile::Analysis& analysis, std::vector<Finding>& out) {
    using namespace profile;
    constexpr uint64_t kLeastBytes = 20'000'000;
    Blame wasted(analysis);
    Lifetimes all;
    Lifetimes old;
    analysis.for_each_allocation([&](const Allocation& object) {
        if (!object.followed || object.is_native()) {
            return;
        }
        all.add(object, analysis.selection.to);
        if (object.generation == kOldestGeneration && object.end != kNever &&
            object.end <= analysis.selection.to) {
            wasted.add(object);
            old.add(object, analysis.selection.to);
        }
    });
    if (wasted.total() >= std::max(kLeastBytes, all.followed / 50)) {
        out.push_back(
            {"mid-life-promotion",
             fmt::format("{} ({} of what is allocated) lived just long enough to reach generation "
                         "2, and was found dead there after {} on average. {}. Such objects are "
                         "copied twice and need full GCs: drop them sooner, or pool them.",
                         format_bytes(wasted.total()), format_share(wasted.total(), all.followed),
                         format_time(old.mean_age_at_death()), wasted.largest_by_type()),
             cost_of_collections(analysis)});
    }
}

} // namespace clrscope::findings
