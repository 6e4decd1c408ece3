#include "serve/heap_routes.h"

#include "heap/choice.h"
#include "reports/heap_parts.h"

namespace clrscope::serve {
namespace {

using heap::kNoObject;
using heap::ObjectId;
using reports::array_of;
using reports::HeapView;

constexpr uint32_t kDeepestRetainer = 40;
// What a treemap has room for.
constexpr uint64_t kSmallestTile = 2000;
constexpr size_t kMostTilesInOne = 60;
constexpr uint32_t kTileLevels = 14;
constexpr size_t kSearchedCharacters = 4096;

// What a `heap` command prints with --json.
Json report(ShownHeap& shown, uint64_t limit, const std::function<void(const HeapView&)>& write) {
    Json json;
    write({&shown.analysis(), nullptr, true, static_cast<uint32_t>(limit), &json});
    return json;
}

Json tile_json(const heap::Heap& heap, const heap::Retainer& node) {
    const bool is_top = node.example == kNoObject;
    return {{"id", node.id},
            {"type", is_top ? "" : heap.type(node.example).name},
            {"holder", node.holder},
            {"address", is_top ? "" : format_address(heap.address(node.example))},
            {"count", node.count},
            {"bytes", node.bytes},
            {"retained", node.retained},
            {"children", array_of(node.children, [&](const heap::Retainer& child) {
                 return tile_json(heap, child);
             })}};
}

// Under `node` of the tree from the object `start`, or else from the top.
Json treemap_json(ShownHeap& shown, const Request& request) {
    const heap::Heap& heap = shown.analysis().heap();
    const ObjectId start =
        request.has("start") ? choose_object(shown.analysis(), request.text("start")) : kNoObject;
    const auto tree = shown.trees.get(std::to_string(start), [&] {
        return heap::RetainerTree(shown.analysis(), start, kDeepestRetainer);
    });
    const auto id = static_cast<uint32_t>(request.number("node", 0, tree->size() - 1));
    std::vector<heap::Retainer> path;
    for (uint32_t at = id; at != 0;) {
        at = tree->parent_of(at);
        path.insert(path.begin(), tree->describe(at, 0, 0, 0));
    }
    const uint64_t least = tree->describe(id, 0, 0, 0).retained / kSmallestTile;
    return {{"path", array_of(path, [&](const auto& node) { return tile_json(heap, node); })},
            {"tile", tile_json(heap, tree->describe(id, least, kMostTilesInOne, kTileLevels))}};
}

Json paths_json(ShownHeap& shown, const Request& request) {
    const std::string subject = request.text("subject");
    return report(shown, request.number("limit", 8), [&](const HeapView& view) {
        if (parse_address(subject)) {
            write_paths_to_object(view, choose_object(*view.analysis, subject));
        } else {
            write_paths_to_types(view, choose_types(view.heap(), subject));
        }
    });
}

Json types_json(ShownHeap& shown, const Request& request) {
    const auto totals = shown.answers.get("totals" + request.key_without_tables(), [&] {
        Json json = reports::totals_json(
            total_by_type(shown.analysis(), request.has("reachable"), request.has("retained")),
            SIZE_MAX);
        for (Json& row : json["types"]) {
            row.erase("method_tables");
        }
        return json;
    });
    return with_tables(request, *totals, {{"types", "-bytes", request.has("brief") ? 10U : 100U}});
}

Json strings_json(ShownHeap& shown, const Request& request) {
    heap::Analysis& analysis = shown.analysis();
    reports::need_more_than_graph(analysis.heap(), "the text of its strings");
    const heap::StringTotals& totals =
        shown.duplicates.get([&] { return heap::find_duplicates(analysis); });
    const auto& groups = totals.groups;
    TableSource source{groups.size(),
                       [&](size_t row) { return reports::duplicates_json(analysis, groups[row]); }};
    source.numbers = {
        {"wasted", [&](size_t row) { return static_cast<double>(groups[row].wasted); }},
        {"count", [&](size_t row) { return static_cast<double>(groups[row].count); }}};
    source.texts["text"] = [&](size_t row) {
        return read_text(analysis.heap(), groups[row].example, kSearchedCharacters).value_or("");
    };
    source.texts["path"] = [&](size_t row) {
        return findings::HeapContext{&analysis, 0}.path_to(groups[row].example);
    };
    return {{"strings", totals.alive.count},
            {"bytes", totals.alive.bytes},
            {"copies", totals.wasted.count},
            {"wasted", totals.wasted.bytes},
            {"duplicates", table_json(request, {"strings", "-wasted", 100}, source)}};
}

Json heap_summary_json(ShownHeap& shown, const Request& /*request*/) {
    const heap::Heap& heap = shown.analysis().heap();
    return {{"title", reports::heap_title(heap.origin)},
            {"time", heap.origin.time},
            {"has_values", heap.values != nullptr},
            {"schema", heap::schema_text()},
            {"gaps", array_of(findings::gaps_as_findings(heap.gaps), reports::finding_json)}};
}

} // namespace

std::shared_ptr<ShownHeap> Heaps::shown() const {
    auto heap = current.get();
    if (!heap) {
        fail("there is no heap yet. Take a snapshot.");
    }
    return heap;
}

Json about_heaps(const Heaps& heaps) {
    const auto baselines = heaps.baselines.get();
    return {{"taken", heaps.current.get() != nullptr},
            {"only_graph", heaps.is_only_graph},
            {"baselines",
             array_of(baselines ? *baselines : Heaps::Baselines(),
                      [](const auto& each) { return reports::heap_title(each->origin); })}};
}

void spell_out_large_numbers(Json& json) {
    constexpr int64_t kLargestExact = int64_t{1} << 53U;
    if (json.is_structured()) {
        std::ranges::for_each(json, spell_out_large_numbers);
    } else if (json.is_number_unsigned() ? json.get<uint64_t>() >= kLargestExact
                                         : json.is_number_integer() &&
                                               (json >= kLargestExact || json <= -kLargestExact)) {
        json = json.dump();
    }
}

void add_heap_routes(Heaps& heaps, Routes& routes) {
    const auto add = [&](const std::string& name, auto answer) {
        routes["heap/" + name] = [&heaps, name, answer](const Request& request) {
            const auto shown = heaps.shown();
            return *shown->answers.get(name + request.key(),
                                       [&] { return answer(*shown, request); });
        };
    };
    const auto add_report = [&](const std::string& name, auto* write) {
        add(name, [=](ShownHeap& shown, const Request&) { return report(shown, 0, write); });
    };
    add("summary", heap_summary_json);
    add("types", types_json);
    add("objects", objects_json);
    add("object", inside_json);
    add("statics", statics_json);
    add("paths", paths_json);
    add("treemap", treemap_json);
    add("strings", strings_json);
    add_report("findings", reports::write_heap_findings);
    add_report("regions", reports::write_heap_regions);
    add("comparison", [&heaps](ShownHeap& shown, const Request& request) {
        return growth_json(heaps, shown, request);
    });
    add_sql_routes(heaps, routes);
}

} // namespace clrscope::serve
