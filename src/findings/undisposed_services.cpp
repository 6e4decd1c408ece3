#include "clr/bcl/collections.h"
#include "clr/bcl/holders.h"
#include "findings/heap_findings.h"
#include "support/text.h"

namespace clrscope::findings {

// A singleton is in that list too, but there is one of each.
void find_undisposed_services(const HeapContext& context, std::vector<Finding>& out) {
    namespace bcl = clr::bcl;
    constexpr uint64_t kFewestOfOneType = 200;
    const heap::Heap& heap = context.analysis->heap();
    for (const heap::ObjectId provider : context.objects_of_class(bcl::kServiceProvider)) {
        const heap::ObjectId list =
            heap.follow(heap.follow(provider, bcl::kRootScope), bcl::kDisposables);
        const heap::ObjectId items = heap.follow(list, bcl::kListItems);
        if (items == heap::kNoObject || heap.slot_count(items) < kFewestOfOneType) {
            continue;
        }
        const heap::ObjectSet held_otherwise = heap::find_reachable(heap, {items});
        std::map<heap::TypeId, heap::Amount> by_type;
        for (const heap::ObjectId service : heap.edges(items)) {
            if (service != heap::kNoObject && !held_otherwise.has(service)) {
                by_type[heap.type_id(service)].add(
                    {1, context.analysis->dominators().retained[service]});
            }
        }
        for (const auto& [type, amount] : by_type) {
            if (amount.count >= kFewestOfOneType) {
                out.push_back(
                    {"root-container-leak",
                     fmt::format(
                         "Only the root ServiceProvider, at {}, holds {} objects of {}, which "
                         "retain {}. It keeps each disposable service that it creates until "
                         "it is disposed of itself. Resolve them from a scope (CreateScope), "
                         "and dispose of that.",
                         context.path_to(provider), format_count(amount.count),
                         heap.types[type].name, format_bytes(amount.bytes)),
                     amount.bytes, false, heap.address(list)});
            }
        }
    }
}

} // namespace clrscope::findings
