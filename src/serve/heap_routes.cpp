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
    const auto tree = shown.retainers(
        request.has("start") ? choose_object(shown.analysis(), request.text("start")) : kNoObject);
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
    const heap::Totals totals =
        total_by_type(shown.analysis(), request.has("reachable"), request.has("retained"));
    return reports::totals_json(totals, SIZE_MAX);
}

Json objects_json(ShownHeap& shown, const Request& request) {
    return report(shown, request.number("limit", 100), [&](const HeapView& view) {
        write_heap_objects(view, choose_types(view.heap(), request.text("subject")), false);
    });
}

} // namespace

std::shared_ptr<const heap::RetainerTree> ShownHeap::retainers(ObjectId start) {
    return trees_.get(std::to_string(start),
                      [&] { return heap::RetainerTree(analysis(), start, kDeepestRetainer); });
}

Json ShownHeap::remembered(const std::string& key, const std::function<Json()>& make) {
    return *answers_.get(key, make);
}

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
            return shown->remembered(name + request.key(), [&] { return answer(*shown, request); });
        };
    };
    const auto add_report = [&](const std::string& name, uint64_t limit, auto* write) {
        add(name, [=](ShownHeap& shown, const Request&) { return report(shown, limit, write); });
    };
    add("summary", [](ShownHeap& shown, const Request&) {
        const heap::Heap& heap = shown.analysis().heap();
        return Json{
            {"title", reports::heap_title(heap.origin)},
            {"has_values", heap.values != nullptr},
            {"schema", heap::schema_text()},
            {"gaps", array_of(findings::gaps_as_findings(heap.gaps), reports::finding_json)}};
    });
    add("types", types_json);
    add("objects", objects_json);
    add("object", inside_json);
    add("paths", paths_json);
    add("treemap", treemap_json);
    add_report("findings", 0, reports::write_heap_findings);
    add_report("regions", 0, reports::write_heap_regions);
    add_report("strings", 100, reports::write_heap_strings);
    add("comparison", [&heaps](ShownHeap& shown, const Request& request) {
        const auto baselines = heaps.baselines.get();
        if (!baselines) {
            fail("there is no earlier heap. Name one with --baseline.");
        }
        const size_t last = baselines->size() - 1;
        return report(shown, 0, [&](const HeapView& view) {
            write_heap_diff(view, *(*baselines)[request.number("baseline", last, last)]);
        });
    });
}

} // namespace clrscope::serve
