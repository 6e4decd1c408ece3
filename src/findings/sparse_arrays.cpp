#include "findings/heap_findings.h"
#include "support/text.h"

#include <map>

namespace clrscope::findings {
namespace {

using heap::ObjectId;

// A list starts with room for four, and doubles.
constexpr uint64_t kShortest = 16;

struct Waste {
    ObjectId example = heap::kNoObject;
    heap::Amount arrays;
    uint64_t empty_bytes = 0;
};

bool is_array_with_references(const heap::Type& type) {
    return type.shape == heap::Shape::Array && !type.slots.empty();
}

uint64_t bytes_of_null_items(const heap::Heap& heap, ObjectId array) {
    const size_t slots = heap.type(array).slots.size();
    uint64_t count = 0;
    for (uint64_t item = 0; item < heap.length(array); ++item) {
        count += std::ranges::all_of(heap.edges(array).subspan(item * slots, slots),
                                     [](ObjectId target) { return target == heap::kNoObject; })
                     ? 1
                     : 0;
    }
    return count * heap.type(array).item_size;
}

std::string_view advice_for(const heap::Heap& heap, const heap::Holders& holders,
                            heap::Holders::NodeId node) {
    const heap::Holders::NodeId parent = holders.nodes()[node].parent;
    return parent != heap::Holders::kNoNode && heap.type(holders.nodes()[parent].example)
                                                   .name.starts_with("System.Collections.")
               ? "Start smaller, or call TrimExcess after items have left."
               : "Allocate less, or only when it is needed.";
}

} // namespace

void find_sparse_arrays(const HeapContext& context, std::vector<Finding>& out) {
    const heap::Heap& heap = context.analysis->heap();
    std::map<heap::Holders::NodeId, Waste> by_path;
    const auto add = [&](ObjectId array, uint64_t empty_bytes) {
        if (empty_bytes >= heap.size(array) / 4 * 3) {
            Waste& waste = by_path[context.analysis->holders().node_of(array)];
            waste.example = array;
            waste.arrays.add({1, heap.size(array)});
            waste.empty_bytes += empty_bytes;
        }
    };
    for (const ObjectId array : context.objects_of(is_array_with_references)) {
        if (heap.length(array) >= kShortest) {
            add(array, bytes_of_null_items(heap, array));
        }
    }
    for (const heap::BlankArray& blank : heap.blank_arrays) {
        if (context.analysis->reachable().has(blank.array)) {
            add(blank.array, blank.zero_bytes);
        }
    }
    for (const auto& [node, waste] : by_path) {
        if (context.matters(waste.empty_bytes)) {
            const heap::Type& type = heap.type(waste.example);
            out.push_back(
                {"sparse-arrays",
                 fmt::format("{} of the {} in {} ({}) at {} is {}. {}",
                             format_bytes(waste.empty_bytes), format_bytes(waste.arrays.bytes),
                             counted(waste.arrays.count, "array"), type.name,
                             context.path_to(waste.example),
                             type.slots.empty() ? "zeros" : "items that refer to nothing",
                             advice_for(heap, context.analysis->holders(), node)),
                 waste.empty_bytes, false, heap.address(waste.example)});
        }
    }
}

} // namespace clrscope::findings
