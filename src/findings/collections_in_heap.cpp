#include "findings/heap_findings.h"
#include "support/text.h"

#include <set>

namespace clrscope::findings {
namespace {

using heap::ObjectId;

constexpr uint64_t kSmallestLarge = 10'000'000;

// A collection that owes nearly all its size to another inside it is not to blame.
ObjectId innermost(const heap::Dominators& dominators, const std::set<ObjectId>& large,
                   ObjectId outer) {
    ObjectId best = outer;
    for (const ObjectId inner : large) {
        if (dominators.retained[inner] >= dominators.retained[outer] / 10 * 9 &&
            dominators.retained[inner] < dominators.retained[best]) {
            ObjectId above = inner;
            while (above != heap::kNoObject && above != outer) {
                above = dominators.dominator[above];
            }
            best = above == outer ? inner : best;
        }
    }
    return best;
}

} // namespace

// One snapshot shows no growth, so this only points at the likeliest place for it.
void find_large_collections(const HeapContext& context, std::vector<Finding>& out) {
    const heap::Heap& heap = context.analysis->heap();
    const heap::Dominators& dominators = context.analysis->dominators();
    std::set<ObjectId> large;
    for (const ObjectId object : context.objects_of(heap::is_collection)) {
        if (dominators.retained[object] >= std::max(kSmallestLarge, context.alive_bytes / 4)) {
            large.insert(object);
        }
    }
    std::set<ObjectId> explained;
    for (const Finding& finding : out) {
        if (finding.kind != "sparse-arrays" && finding.kind != "duplicate-strings") {
            explained.insert(heap.object_at(finding.object));
        }
    }
    for (const ObjectId outer : large) {
        ObjectId above = explained.contains(outer) ? outer : dominators.dominator[outer];
        while (above != heap::kNoObject && !large.contains(above) && !explained.contains(above)) {
            above = dominators.dominator[above];
        }
        if (above != heap::kNoObject) {
            continue;
        }
        if (const ObjectId object = innermost(dominators, large, outer);
            !explained.contains(object)) {
            const uint64_t bytes = dominators.retained[object];
            out.push_back(
                {"large-collection",
                 fmt::format("One {}, {}, retains {}, which is {} of all that is alive. "
                             "`clrscope heap diff` of two snapshots shows if it grows.",
                             heap.type(object).name, context.path_to(object), format_bytes(bytes),
                             format_share(bytes, context.alive_bytes)),
                 bytes, false, heap.address(object)});
        }
    }
}

} // namespace clrscope::findings
