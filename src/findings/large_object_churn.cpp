#include "findings/blame.h"
#include "findings/finding.h"
#include "profile/collections.h"

namespace clrscope::findings {
namespace {

constexpr uint64_t kLeastChurn = 50'000'000;
constexpr uint64_t kLeastObjects = 50;
constexpr uint64_t kLeastCollections = 5;

} // namespace

void find_large_object_churn(const profile::Analysis& analysis, std::vector<Finding>& out) {
    using namespace profile;
    Blame large(analysis);
    uint64_t objects = 0;
    uint64_t kept = 0;
    uint64_t all = 0;
    analysis.for_each_allocation([&](const Allocation& object) {
        if (object.heap == Heap::Large && object.counted) {
            large.add(object);
            objects += object.count;
        }
        all += object.counted && !object.is_native() ? object.bytes : 0;
        kept += object.heap == Heap::Large && object.is_live_at(analysis.selection.to)
                    ? object.bytes
                    : 0;
    });
    Blame collections(analysis);
    Nanos pause = 0;
    const auto all_collections = selected_collections(analysis);
    for (const Collection* collection : all_collections) {
        if (collection->is_for_large_objects()) {
            collections.add(*collection);
            pause += collection->pause();
        }
    }
    // Many programs read some large files, at little cost.
    if (large.total() <= all / 4 && collections.total() <= all_collections.size() / 2 &&
        pause < analysis.process_time() / 50) {
        return;
    }
    const auto [start, end] = analysis.period();
    const bool many_collections = collections.total() >= kLeastCollections;
    std::string evidence;
    // Large objects that stay are no churn.
    if (large.total() >= kLeastChurn && objects >= kLeastObjects && kept < large.total() / 2 &&
        (many_collections || !analysis.has_metric(kGcMetric))) {
        evidence = fmt::format(
            "{} of large objects were allocated in {}{}. {}", format_bytes(large.total()),
            format_time(end - start),
            many_collections ? ", which triggered " + counted(collections.total(), "full GC") : "",
            large.largest_by_type());
    } else if (many_collections && !analysis.has_metric(kAllocMetric)) {
        evidence =
            fmt::format("Large objects triggered {}. {}", counted(collections.total(), "full GC"),
                        collections.largest_by_count());
    }
    if (!evidence.empty()) {
        out.push_back(
            {"large-object-churn",
             evidence + ". Only a full GC frees large objects: reuse them, as from ArrayPool<T>.",
             cost_of_collections(analysis)});
    }
}

} // namespace clrscope::findings
