#include "findings/heap_findings.h"
#include "support/text.h"

#include <set>

namespace clrscope::findings {
namespace {

using heap::Holders;
using heap::ObjectId;

constexpr uint64_t kLeastGrowth = 100'000;
constexpr uint64_t kSmallestLarge = 10'000'000;

bool is_above(const Holders& holders, Holders::NodeId upper, Holders::NodeId lower) {
    return upper != lower && std::ranges::count(holders.path_to(lower), upper) != 0;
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
    for (const ObjectId object : large) {
        ObjectId above = explained.contains(object) ? object : dominators.dominator[object];
        while (above != heap::kNoObject && !large.contains(above) && !explained.contains(above)) {
            above = dominators.dominator[above];
        }
        if (above == heap::kNoObject) {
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

std::vector<Finding> find_growing_collections(heap::Analysis& after, const heap::Growth& growth) {
    const Holders& holders = after.holders();
    const auto type_of = [&](const heap::PathChange& path) -> const heap::Type& {
        return after.heap().types[holders.nodes()[path.node].type];
    };
    std::vector<heap::PathChange> grown;
    std::ranges::copy_if(
        growth.paths, std::back_inserter(grown), [&](const heap::PathChange& path) {
            const auto least =
                std::max({kLeastGrowth, path.below.before.bytes / 100,
                          static_cast<uint64_t>(std::max<int64_t>(growth.total.bytes(), 0)) / 20});
            // The same collections hold more, and it is new.
            return path.below.bytes() >= static_cast<int64_t>(least) &&
                   path.below_new_bytes >= static_cast<uint64_t>(path.below.bytes()) / 10 * 7 &&
                   path.own.after.count <= std::max<uint64_t>(path.own.before.count, 1) &&
                   heap::is_collection(type_of(path));
        });
    std::vector<Finding> found;
    for (const heap::PathChange& path : grown) {
        // One that only leads to the collection that grows is not to blame.
        if (std::ranges::any_of(grown, [&](const heap::PathChange& other) {
                return other.below.bytes() * 10 >= path.below.bytes() * 9 &&
                       is_above(holders, path.node, other.node);
            })) {
            continue;
        }
        const auto bytes = static_cast<uint64_t>(path.below.bytes());
        found.push_back(
            {"growing-collection",
             fmt::format("The {} at {} has grown by {}, to {} in {}. If nothing ever leaves it, "
                         "that is the leak: remove items, or give it a limit.",
                         type_of(path).name, holders.path_text(path.node), format_bytes(bytes),
                         format_bytes(path.below.after.bytes),
                         counted(path.below.after.count, "object")),
             bytes, false, after.heap().address(holders.nodes()[path.node].example)});
    }
    std::ranges::stable_sort(found, std::greater(), &Finding::cost);
    return found;
}

} // namespace clrscope::findings
