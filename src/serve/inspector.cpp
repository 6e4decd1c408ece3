#include "heap/choice.h"
#include "reports/heap_parts.h"
#include "serve/heap_routes.h"

namespace clrscope::serve {
namespace {

using heap::ObjectId;
using reports::array_of;

constexpr size_t kMostReferrers = 50;
constexpr size_t kMostItems = 100'000;

// A struct has its members only where its text does not tell them.
Json shown_json(const heap::Heap& heap, const heap::Variable& variable) {
    using Form = heap::Variable::Form;
    const bool has_members = variable.form == Form::Struct && !variable.is_told_in_full;
    const auto convert = [&](const heap::Variable& each) { return shown_json(heap, each); };
    return {{"name", variable.name},
            {"text", variable.form == Form::Unknown ? Json() : Json(variable.text)},
            {"object", reports::object_json(heap, heap.object_at(variable.address))},
            {"members", has_members ? array_of(variable.fields, convert) : Json::array()},
            {"key", variable.key.empty() ? Json() : convert(variable.key[0])}};
}

void add_holders(heap::Analysis& analysis, ObjectId object, Json& json) {
    const heap::Heap& heap = analysis.heap();
    const auto edges = analysis.referrers().edges_to(object);
    json["referrer_count"] = edges.size();
    json["referrers"] =
        array_of(edges.first(std::min(edges.size(), kMostReferrers)), [&](heap::EdgeId edge) {
            const ObjectId source = heap::source_of(heap, edge);
            return Json{{"object", reports::object_json(heap, source)},
                        {"field", heap.edge_name(source, edge)},
                        {"reachable", analysis.reachable().has(source)}};
        });
    Json& roots = json["roots"] = Json::array();
    for (const heap::Root& root : heap.roots) {
        if (root.object == object && roots.size() < kMostReferrers) {
            roots.push_back(heap.root_name(root));
        }
    }
}

} // namespace

Json inside_json(ShownHeap& shown, const Request& request) {
    heap::Analysis& analysis = shown.analysis();
    const heap::Heap& heap = analysis.heap();
    const ObjectId object = choose_object(analysis, request.text("subject"));
    heap::HeapValues values(heap);
    const heap::Variable inside =
        describe("", values[object], {1, std::min(request.number("limit", 100), kMostItems)});
    const auto convert = [&](const heap::Variable& each) { return shown_json(heap, each); };
    Json json = reports::placed_object_json(analysis, object);
    json.update({{"has_values", heap.values != nullptr},
                 {"summary", inside.text},
                 {"fields", array_of(inside.fields, convert)},
                 {"count", inside.count ? Json(*inside.count) : Json()},
                 {"items", inside.is_collection ? array_of(inside.items, convert) : Json()},
                 {"more", inside.has_more}});
    add_holders(analysis, object, json);
    spell_out_large_numbers(json);
    return json;
}

} // namespace clrscope::serve
