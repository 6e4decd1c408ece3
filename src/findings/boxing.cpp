#include "findings/blame.h"
#include "findings/finding.h"

namespace clrscope::findings {

void find_boxing(const profile::Analysis& analysis, std::vector<Finding>& out) {
    constexpr uint64_t kLeastBytes = 10'000'000;
    Blame boxed(analysis);
    uint64_t all = 0;
    analysis.for_each_allocation([&](const profile::Allocation& object) {
        all += object.counted ? object.bytes : 0;
        if (object.counted && object.boxed) {
            boxed.add(object);
        }
    });
    if (boxed.total() >= std::max(kLeastBytes, all / 4)) {
        out.push_back(
            {"boxing",
             fmt::format(
                 "Boxing makes {} of what is allocated ({}). {}. Keep the values in generic "
                 "code, and out of object and interface variables.",
                 format_share(boxed.total(), all), format_bytes(boxed.total()),
                 boxed.largest_by_type()),
             cost_of_collections(analysis)});
    }
}

} // namespace clrscope::findings
