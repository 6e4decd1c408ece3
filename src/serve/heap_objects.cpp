// Single objects, and their values.

#include "heap/choice.h"
#include "reports/heap_parts.h"
#include "serve/heap_routes.h"
#include "symbols/csharp_names.h"

namespace clrscope::serve {
namespace {

using heap::ObjectId;
using reports::array_of;

constexpr size_t kMostItems = 100'000;
constexpr size_t kUsualItems = 100;
constexpr size_t kSearchedLength = 4096;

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

// What a table shows of it.
std::string text_of(const heap::Variable& variable) {
    return variable.form == heap::Variable::Form::Object
               ? fmt::format("{:#x} {} {}", variable.address, variable.type, variable.text)
               : variable.text;
}

void add_holders(heap::Analysis& analysis, ObjectId object, const Request& request, Json& json) {
    const heap::Heap& heap = analysis.heap();
    const auto edges = analysis.referrers().edges_to(object);
    const auto from = [&](size_t row) { return heap::source_of(heap, edges[row]); };
    const auto field = [&](size_t row) { return heap.edge_name(from(row), edges[row]); };
    TableSource source{edges.size(), [&](size_t row) {
                           return Json{{"object", reports::object_json(heap, from(row))},
                                       {"field", field(row)},
                                       {"reachable", analysis.reachable().has(from(row))}};
                       }};
    source.texts = {{"field", field},
                    {"object.type", [&](size_t row) { return heap.type(from(row)).name; }}};
    json["referrers"] = table_json(request, {"referrers"}, source);
    Json roots = Json::array();
    for (const heap::Root& root : heap.roots) {
        if (root.object == object) {
            roots.push_back({{"name", heap.root_name(root)},
                             {"thread", root.thread != 0 ? Json(root.thread) : Json()}});
        }
    }
    json["roots"] = table_json(request, {"roots", "", 10}, roots);
}

Json item_table(const heap::Heap& heap, const heap::Variable& inside, const Request& request) {
    const auto& items = inside.items;
    TableSource source{items.size(), [&](size_t row) { return shown_json(heap, items[row]); }};
    const bool has_keys = !items.empty() && !items[0].key.empty();
    // Numbers are sorted as numbers.
    const auto add_column = [&](const std::string& name, const auto& variable_of) {
        const auto number = [=](size_t row) { return parse_number<double>(variable_of(row).text); };
        source.texts[name] = [=](size_t row) { return text_of(variable_of(row)); };
        if (!items.empty() && number(0)) {
            source.numbers[name] = [=](size_t row) { return number(row).value_or(0); };
        }
    };
    add_column("text", [&](size_t row) -> const auto& { return items[row]; });
    if (has_keys) {
        add_column("key.text", [&](size_t row) -> const auto& { return items[row].key.at(0); });
    } else {
        source.numbers["key.text"] = [](size_t row) { return static_cast<double>(row); };
    }
    source.count = inside.count.value_or(items.size() + (inside.has_more ? 1 : 0));
    return table_json(request, {"items", "", kUsualItems}, source);
}

// Those of the class library last.
std::vector<heap::Statics> all_statics(const heap::Heap& heap) {
    std::vector<heap::Statics> all = choose_statics(heap, "*");
    std::ranges::stable_partition(all, [](const heap::Statics& each) {
        const std::string& name = each.type.usual;
        return !symbols::has_framework_name(name) && !name.starts_with('<') &&
               !name.starts_with("Interop.") && !name.starts_with("Internal.");
    });
    return all;
}

} // namespace

Json objects_json(ShownHeap& shown, const Request& request) {
    heap::Analysis& analysis = shown.analysis();
    const heap::Heap& heap = analysis.heap();
    const std::vector<bool> types = choose_types(heap, request.text("subject"));
    const auto& retained = analysis.dominators().retained;
    std::vector<ObjectId> objects;
    uint64_t bytes = 0;
    for (ObjectId object = 0; object < heap.count(); ++object) {
        if (types[heap.type_id(object)]) {
            objects.push_back(object);
            bytes += heap.size(object);
        }
    }
    heap::HeapValues values(heap);
    const auto display = [&](size_t row) { return describe("", values[objects[row]], {}).text; };
    const auto size = [&](size_t row) { return static_cast<double>(heap.size(objects[row])); };
    TableSource source{objects.size(), [&](size_t row) {
                           Json json = reports::placed_object_json(analysis, objects[row]);
                           json["display"] = display(row);
                           return json;
                       }};
    source.numbers = {
        // Of two that retain the same, the larger counts as more.
        {"retained",
         [&](size_t row) { return static_cast<double>(retained[objects[row]]) - 1 / size(row); }},
        {"size", size},
        {"generation",
         [&](size_t row) {
             return static_cast<double>(heap.generation(objects[row]).value_or(heap::Generation{}));
         }},
        {"address", [](size_t row) { return static_cast<double>(row); }}};
    source.matches = [&](size_t row, const std::string& text) {
        const ObjectId object = objects[row];
        const auto own = read_text(heap, object, kSearchedLength);
        return text.starts_with("0x") ? format_address(heap.address(object)).starts_with(text)
                                      : contains(to_lower(own ? *own : display(row)), text);
    };
    return {{"bytes", bytes},
            {"objects", table_json(request, {"objects", "-retained", 100}, source)}};
}

Json inside_json(ShownHeap& shown, const Request& request) {
    heap::Analysis& analysis = shown.analysis();
    const heap::Heap& heap = analysis.heap();
    const ObjectId object = choose_object(analysis, request.text("subject"));
    heap::HeapValues values(heap);
    // A page of them in their own order needs only those up to its end.
    const bool needs_all = request.has("items_sort") || request.has("items_search") ||
                           !describe("", values[object], {1, 0}).count;
    const size_t end = request.number("items_first", 0) + request.number("items_rows", kUsualItems);
    const size_t most = needs_all ? kMostItems : std::min(end, kMostItems);
    const heap::Variable inside = describe("", values[object], {1, most});
    const auto convert = [&](const heap::Variable& each) { return shown_json(heap, each); };
    Json json = reports::placed_object_json(analysis, object);
    json.update({{"has_values", heap.values != nullptr},
                 {"summary", inside.text},
                 {"fields", table_json(request, {"fields", "", kUsualItems},
                                       array_of(inside.fields, convert))},
                 {"count", inside.count ? Json(*inside.count) : Json()},
                 {"items", inside.is_collection ? item_table(heap, inside, request) : Json()}});
    if (inside.is_collection && inside.has_more && most < kMostItems) {
        Json& items = json["items"];
        items["held"] = items["matched"] = std::min(items["count"].get<size_t>(), kMostItems);
    }
    add_holders(analysis, object, request, json);
    spell_out_large_numbers(json);
    return json;
}

Json statics_json(ShownHeap& shown, const Request& request) {
    const heap::Heap& heap = shown.analysis().heap();
    std::vector<std::pair<const heap::Statics*, const heap::StaticField*>> fields;
    for (const heap::Statics& each : shown.statics.get([&] { return all_statics(heap); })) {
        for (const heap::StaticField& field : each.fields) {
            fields.emplace_back(&each, &field);
        }
    }
    heap::HeapValues values(heap);
    const auto value = [&](size_t row) {
        return describe(fields[row].second->name, values[*fields[row].second], {});
    };
    const auto name = [&](size_t row) {
        return fmt::format("{}.{}", fields[row].first->type.usual, fields[row].second->name);
    };
    TableSource source{fields.size(), [&](size_t row) {
                           const heap::Statics& own = *fields[row].first;
                           return Json{{"name", name(row)},
                                       {"thread", own.thread != 0 ? Json(own.thread) : Json()},
                                       {"initialized", !own.awaits_initializer},
                                       {"value", shown_json(heap, value(row))}};
                       }};
    source.numbers = {
        {"thread", [&](size_t row) { return static_cast<double>(fields[row].first->thread); }}};
    source.texts = {{"name", name},
                    {"value.text", [&](size_t row) { return text_of(value(row)); }}};
    Json json{{"has_all", !heap.statics.empty()},
              {"statics", table_json(request, {"statics", "", 100}, source)}};
    spell_out_large_numbers(json);
    return json;
}

} // namespace clrscope::serve
