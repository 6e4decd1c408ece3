#include "heap/choice.h"
#include "heap/contents.h"
#include "reports/heap_parts.h"
#include "serve/heap_routes.h"

namespace clrscope::serve {
namespace {

using heap::Member;
using heap::ObjectId;
using reports::array_of;

constexpr size_t kMostReferrers = 50;
constexpr size_t kMostItems = 100'000;

// Wrapped, so that no struct can be taken for a reference by the names of its fields.
Json value_json(const heap::Heap& heap, const heap::Value& value) {
    Json json = reports::value_json(heap, value);
    return std::holds_alternative<heap::Reference>(value) && !json.is_null()
               ? Json{{"object", json}}
               : json;
}

Json members_json(const heap::Heap& heap, const std::vector<Member>& members) {
    return array_of(members, [&](const Member& member) {
        return Json::array({member.name, value_json(heap, member.value)});
    });
}

Json item_json(const heap::Heap& heap, const heap::Item& item) {
    const auto whole = [&](const std::vector<Member>& members) {
        return members.size() == 1 && members[0].name.empty()
                   ? value_json(heap, members[0].value)
                   : Json{{"members", members_json(heap, members)}};
    };
    Json json{{"value", whole(item.value)}};
    if (!item.key.empty()) {
        json["key"] = whole(item.key);
    }
    return json;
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
    const heap::Contents contents =
        contents_of(heap, object, std::min(request.number("limit", 100), kMostItems));
    const auto convert = [&](const heap::Item& item) { return item_json(heap, item); };
    Json json = reports::placed_object_json(analysis, object);
    json.update({{"has_values", heap.values != nullptr},
                 {"fields", members_json(heap, contents.fields)},
                 {"count", contents.count ? Json(*contents.count) : Json()},
                 {"items", contents.is_collection ? array_of(contents.items, convert) : Json()},
                 {"more", contents.has_more}});
    add_holders(analysis, object, json);
    spell_out_large_numbers(json);
    return json;
}

} // namespace clrscope::serve
