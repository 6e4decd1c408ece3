#include "findings/heap_findings.h"
#include "support/text.h"

#include "clr/bcl/holders.h"
#include "symbols/csharp_names.h"
#include <map>

namespace clrscope::findings {
namespace {

using heap::ObjectId;

// A list starts with room for four, and doubles.
constexpr uint64_t kShortest = 16;
constexpr uint64_t kLeastWaste = 3'000'000;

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

enum class Keeper : uint8_t { Collection, Program, Other };

// A buffer is empty until it is used, and the class library sizes its tables and pools itself.
Keeper keeper_of(const heap::Heap& heap, const heap::Holders& holders, heap::Holders::NodeId node) {
    const auto& nodes = holders.nodes();
    const heap::Type& array = heap.types[nodes[node].type];
    const auto path = holders.path_to(node);
    const auto holder = std::find_if(path.rbegin(), path.rend(), [&](heap::Holders::NodeId step) {
        return heap.types[nodes[step].type].shape == heap::Shape::Plain;
    });
    const heap::Type* type = holder != path.rend() ? &heap.types[nodes[*holder].type] : nullptr;
    if (type != nullptr && *holder == nodes[node].parent &&
        std::ranges::any_of(clr::bcl::kGrowingCollections,
                            [&](auto name) { return type->is(name); })) {
        return Keeper::Collection;
    }
    const std::string& root = holders.step_name(path[0]);
    const bool is_buffer = array.slots.empty() && array.item_size <= 2;
    const bool is_of_program =
        type != nullptr ? type->name.starts_with(clr::bcl::kOfGenericCollections) ||
                              !symbols::has_framework_name(type->name)
                        : heap.roots[nodes[node].root].kind != heap::RootKind::Handle &&
                              !symbols::has_framework_name(root.substr(root.rfind(' ') + 1));
    return is_of_program && !is_buffer &&
                   heap.generation(nodes[node].example) != heap::Generation::Pinned
               ? Keeper::Program
               : Keeper::Other;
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
        const Keeper keeper = context.matters(waste.empty_bytes) && waste.empty_bytes >= kLeastWaste
                                  ? keeper_of(heap, context.analysis->holders(), node)
                                  : Keeper::Other;
        if (keeper != Keeper::Other) {
            const heap::Type& type = heap.type(waste.example);
            out.push_back(
                {"sparse-arrays",
                 fmt::format("{} of the {} in {} ({}) at {} is {}. {}",
                             format_bytes(waste.empty_bytes), format_bytes(waste.arrays.bytes),
                             counted(waste.arrays.count, "array"), type.name,
                             context.path_to(waste.example),
                             type.slots.empty() ? "zeros" : "items that refer to nothing",
                             keeper == Keeper::Collection
                                 ? "Start smaller, or call TrimExcess after items have left."
                                 : "Allocate less, or only when it is needed."),
                 waste.empty_bytes, false, heap.address(waste.example)});
        }
    }
}

} // namespace clrscope::findings
