// The reports about single objects: a list of them, and damaged ones.

#include "reports/heap_parts.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using heap::kNoObject;
using heap::ObjectId;

constexpr size_t kObjectRows = 25;

std::string damage_text(const heap::Heap& heap, const heap::Damage& damage) {
    const Address address = heap.address(damage.object);
    if (damage.kind == heap::DamageKind::Reference) {
        return fmt::format("{} of {} holds {:#x}, where no object starts",
                           heap.edge_name(damage.object, damage.edge),
                           object_text(heap, damage.object), damage.value);
    }
    return damage.kind == heap::DamageKind::Size
               ? fmt::format(
                     "the object at {:#x} does not fit into its region (its length reads {})",
                     address, damage.value)
               : fmt::format(
                     "{:#x} should start an object, but holds {:#x}, which is no method table",
                     address, damage.value);
}

// The nearest real object, if it lies next to the other but for fillers.
ObjectId neighbour_of(const heap::Heap& heap, ObjectId object, bool after) {
    for (ObjectId at = object; after ? at + 1 < heap.count() : at > 0;) {
        const ObjectId lower = after ? at++ : --at;
        if (heap.address(lower) + heap.extent(lower) != heap.address(lower + 1)) {
            break;
        }
        if (!heap.is_filler(at)) {
            return at;
        }
    }
    return kNoObject;
}

Json damage_json(const heap::Heap& heap, const heap::Damage& damage) {
    constexpr std::array<std::string_view, 3> kKinds{"method-table", "size", "reference"};
    return {{"kind", kKinds.at(static_cast<size_t>(damage.kind))},
            {"address", format_address(heap.address(damage.object))},
            {"value", format_address(damage.value)},
            {"message", damage_text(heap, damage)},
            {"before", object_json(heap, neighbour_of(heap, damage.object, false))},
            {"after", object_json(heap, neighbour_of(heap, damage.object, true))}};
}

void write_damage(const HeapView& view, const std::vector<heap::Damage>& damage) {
    const heap::Heap& heap = view.heap();
    view.out->print("The heap is corrupt in {}. The first:\n  {}\n",
                    counted(damage.size(), "place"), printable(damage_text(heap, damage[0])));
    for (const bool after : {false, true}) {
        if (const ObjectId other = neighbour_of(heap, damage[0].object, after);
            other != kNoObject) {
            view.out->print("  {} it: {}, {}\n", after ? "after" : "before",
                            printable(object_text(heap, other)), format_bytes(heap.size(other)));
        }
    }
    view.out->write("Often unsafe or native code has written past the end of the object before.\n");
    const auto shown = first_of(damage, view.most(kObjectRows));
    view.out->write(shown.size() > 1 ? "\nThe others\n" : "");
    for (const heap::Damage& other : shown.subspan(1)) {
        view.out->print("  {}\n", printable(damage_text(heap, other)));
    }
    write_rest(view, shown.size(), damage.size(), "place");
}

} // namespace

std::string generation_text(const heap::Heap& heap, ObjectId object, std::string_view prefix) {
    const auto generation = heap.generation(object);
    return generation ? fmt::format("{}{}", prefix, name_of(*generation)) : "";
}

Json placed_object_json(heap::Analysis& analysis, ObjectId object) {
    Json json = object_json(analysis.heap(), object);
    const auto generation = analysis.heap().generation(object);
    json["generation"] = generation ? Json(static_cast<int>(*generation)) : Json();
    json["reachable"] = analysis.reachable().has(object);
    json["retained"] = analysis.dominators().retained[object];
    return json;
}

void write_heap_objects(const HeapView& view, const std::vector<bool>& types, bool only_reachable) {
    const heap::Heap& heap = view.heap();
    const auto& retained = view.analysis->dominators().retained;
    heap::Amount all;
    const auto shown = heap::largest(
        heap.count(), view.most(kObjectRows),
        [&](ObjectId object) {
            const bool wanted =
                types[heap.type_id(object)] && (!only_reachable || retained[object] != 0);
            all.add(wanted ? heap::Amount{1, heap.size(object)} : heap::Amount());
            return wanted;
        },
        [&](ObjectId object) { return std::pair(retained[object], heap.size(object)); });
    if (view.json) {
        const auto convert = [&](ObjectId object) {
            return placed_object_json(*view.analysis, object);
        };
        return end_heap_json(
            view,
            {{"count", all.count}, {"bytes", all.bytes}, {"objects", array_of(shown, convert)}});
    }
    begin_heap_text(view);
    view.out->print("{} in {}\n\n", format_bytes(all.bytes), counted(all.count, "object"));
    TextTable table(*view.out, ">><<", {"RETAINED", "SIZE", "IN", "OBJECT"});
    for (const ObjectId object : shown) {
        table.add({retained[object] == 0 ? "dead" : format_bytes(retained[object]),
                   format_bytes(heap.size(object)), generation_text(heap, object, ""),
                   object_text(heap, object)});
    }
    table.finish();
    write_rest(view, shown.size(), all.count, "object");
}

bool write_heap_verdict(const HeapView& view) {
    const heap::Heap& heap = view.heap();
    need_more_than_graph(heap, "the bytes of its objects");
    if (heap.origin.during_collection) {
        fail("the heap was caught while a GC was moving objects, so its disorder shows nothing. "
             "Take another dump, or verify the running process.");
    }
    const std::vector<heap::Damage> damage = heap::find_corruption(*view.analysis);
    const heap::Totals totals = heap::total_by_type(*view.analysis, true, false);
    const uint64_t objects = totals.counted.count + totals.dead.count;
    if (view.json) {
        const auto convert = [&](const heap::Damage& each) { return damage_json(heap, each); };
        end_heap_json(view,
                      {{"ok", damage.empty()},
                       {"objects", objects},
                       {"unread_bytes", totals.unread_bytes},
                       {"count", damage.size()},
                       {"errors", array_of(first_of(damage, view.most(kObjectRows)), convert)}});
        return damage.empty();
    }
    begin_heap_text(view);
    if (damage.empty()) {
        view.out->print(
            "No corruption in the types and sizes of {}, or in the references of the {} "
            "that are alive.\n",
            counted(objects, "object"), format_count(totals.counted.count));
    } else {
        write_damage(view, damage);
    }
    return damage.empty();
}

} // namespace clrscope::reports
