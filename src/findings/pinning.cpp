#include "findings/finding.h"
#include "profile/collections.h"
#include "support/text.h"

namespace clrscope::findings {

void find_pinning(const profile::Analysis& analysis, std::vector<Finding>& out) {
    using namespace profile;
    // A few are usual: each thread in a system call may pin a buffer.
    constexpr uint64_t kLeastObjects = 100;
    constexpr size_t kLeastCollections = 3;
    const auto collections = selected_collections(analysis);
    const Collection* worst = nullptr;
    size_t count = 0;
    for (const Collection* each : collections) {
        if (each->pinned_objects >= kLeastObjects) {
            ++count;
            worst = worst == nullptr || each->pinned_objects > worst->pinned_objects ? each : worst;
        }
    }
    if (worst == nullptr || count < std::max(kLeastCollections, collections.size() / 10)) {
        return;
    }
    uint64_t free = 0;
    for (size_t generation = 0; generation <= kOldestGeneration && generation < worst->sizes.size();
         ++generation) {
        free += worst->sizes[generation].free;
    }
    out.push_back(
        {"pinning",
         fmt::format("{} of {} had to work around {} or more pinned objects. GC {} met {}, which "
                     "held {} in place, and it left {} of gaps. Allocate what stays pinned with "
                     "GC.AllocateArray(length, pinned: true), or pin it for less long.",
                     format_count(count), counted(collections.size(), "collection"), kLeastObjects,
                     worst->number, format_count(worst->pinned_objects),
                     format_bytes(worst->sum(&GenerationSizes::pinned)), format_bytes(free)),
         cost_of_collections(analysis)});
}

} // namespace clrscope::findings
