// The reports about what holds what: paths, dominators, and the growth between two heaps.

#include "heap/retainers.h"
#include "reports/heap_parts.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using heap::ObjectId;

constexpr size_t kPaths = 5;
constexpr size_t kHolderRows = 15;
constexpr size_t kRetainers = 10;

void add_retainer(const heap::Heap& heap, const heap::Retainer& node, size_t depth, uint64_t whole,
                  TextTable& table) {
    const std::string holder = node.holder.empty()
                                   ? (heap.is_only_graph() && depth != 0 ? "" : "(shared)")
                               : depth == 0 || node.holder.starts_with('[') ? node.holder
                                                                            : "." + node.holder;
    table.add({format_bytes(node.retained), format_share(node.retained, whole),
               format_count(node.count), format_address(heap.address(node.example)),
               fmt::format("{:{}}{}  {}", "", 2 * depth, holder, heap.type(node.example).name)});
    for (const heap::Retainer& child : node.children) {
        add_retainer(heap, child, depth + 1, whole, table);
    }
}

Json retainer_json(const heap::Heap& heap, const heap::Retainer& node) {
    return {{"type", heap.type(node.example).name},
            {"holder", node.holder.empty() ? Json() : Json(node.holder)},
            {"address", format_address(heap.address(node.example))},
            {"count", node.count},
            {"bytes", node.bytes},
            {"retained", node.retained},
            {"children", array_of(node.children, [&](const heap::Retainer& child) {
                 return retainer_json(heap, child);
             })}};
}

Json heap_change_json(const heap::Change& change) {
    const auto side = [](const heap::Amount& amount) {
        return Json{{"count", amount.count}, {"bytes", amount.bytes}};
    };
    return {{"count", change.count()},
            {"bytes", change.bytes()},
            {"old", side(change.before)},
            {"new", side(change.after)}};
}

Json growth_json(const HeapView& view, const heap::Growth& growth,
                 std::span<const heap::PathChange> paths) {
    return {{"objects", growth.total.count()},
            {"bytes", growth.total.bytes()},
            {"types", array_of(first_of(growth.types, view.most_in_text(0)), type_change_json)},
            {"path_count", grown_paths(growth).size()},
            {"paths", array_of(paths, [&](const heap::PathChange& path) {
                 return path_change_json(*view.analysis, path);
             })}};
}

void write_type_changes(const HeapView& view, const heap::Growth& growth) {
    auto rows = growth.types;
    std::ranges::stable_sort(rows, std::greater(), [](const heap::TypeChange& row) {
        return std::abs(row.change.bytes());
    });
    rows.resize(std::min(rows.size(), view.most(kHolderRows)));
    std::ranges::stable_sort(rows, std::greater(),
                             [](const heap::TypeChange& row) { return row.change.bytes(); });
    TextTable table(*view.out, ">>>><", {"BYTES", "COUNT", "BYTES NOW", "COUNT NOW", "TYPE"});
    for (const heap::TypeChange& row : rows) {
        const heap::Change& change = row.change;
        table.add({signed_bytes(change.bytes()), signed_count(change.count()),
                   format_bytes(change.after.bytes), format_count(change.after.count), row.name});
    }
    table.finish();
    write_rest(view, rows.size(), growth.types.size(), "type");
}

void write_ownership(const HeapView& view, const heap::Path& path) {
    const std::string retainer =
        path.retainer == heap::kNoObject ? "" : object_text(view.heap(), path.retainer);
    if (!retainer.empty()) {
        write_paragraph(
            *view.out, "  ",
            fmt::format("Retained by {}: every path to them goes through it.", retainer));
    } else if (path.steps.size() > 1 && !path.shared && !path.steps.back().field.starts_with('[')) {
        view.out->write("  No single object retains them.\n");
    }
    if (path.shared.value_or(0) == 0) {
        return;
    }
    const std::string which =
        path.shared == path.count ? "They" : format_count(path.shared.value_or(0)) + " of them";
    const bool has_other_root = std::ranges::any_of(path.others, [&](const heap::Path& other) {
        return other.root.object != path.root.object;
    });
    write_paragraph(
        *view.out, "  ",
        fmt::format("{}{} would stay alive without this path.",
                    retainer.empty() && has_other_root ? "Several roots share them. " : "", which));
    for (const heap::Path& other : path.others) {
        view.out->print("  {} also held by\n",
                        other.count == 1 ? "One is" : format_count(other.count) + " are");
        write_path(view, other, true, 4);
    }
}

// The nearest first.
std::vector<ObjectId> dominators_of(heap::Analysis& analysis, ObjectId object) {
    std::vector<ObjectId> chain;
    while ((object = analysis.dominators().dominator[object]) != heap::kNoObject) {
        if (chain.empty() ||
            analysis.heap().type_id(chain.back()) != analysis.heap().type_id(object)) {
            chain.push_back(object);
        }
        chain.resize(std::min(chain.size(), kHolderRows));
    }
    return chain;
}

} // namespace

void write_paths_to_object(const HeapView& view, ObjectId object) {
    const heap::Heap& heap = view.heap();
    const auto paths = heap::paths_to_object(*view.analysis, object, view.most(kPaths));
    const std::vector<ObjectId> retainers = dominators_of(*view.analysis, object);
    if (view.json) {
        Json json = object_json(heap, object);
        json["dominators"] =
            array_of(retainers, [&](ObjectId each) { return object_json(heap, each); });
        json["reachable"] = !paths.empty();
        json["paths"] =
            array_of(paths, [&](const heap::Path& path) { return path_json(heap, path); });
        return end_heap_json(view, json);
    }
    begin_heap_text(view);
    view.out->print("{} is {}\n", printable(object_text(heap, object)),
                    paths.empty() ? "dead: no root leads to it." : "held by");
    for (const heap::Path& path : paths) {
        view.out->write("\n");
        write_path(view, path, false);
    }
    if (!retainers.empty()) {
        view.out->write(
            "\nEvery path goes through these, which retain it. The nearest is first.\n");
    } else if (paths.size() > 1) {
        view.out->write("\nSeveral roots share it, so no single object retains it.\n");
    }
    for (const ObjectId each : retainers) {
        view.out->print("  {}\n", printable(object_text(heap, each)));
    }
}

void write_paths_to_types(const HeapView& view, const std::vector<bool>& types) {
    const heap::Heap& heap = view.heap();
    const heap::TypePaths found = heap::paths_to_types(*view.analysis, types, view.most(kPaths));
    if (view.json) {
        const auto convert = [&](const heap::Path& path) { return path_json(heap, path); };
        return end_heap_json(view, {{"count", found.alive},
                                    {"bytes", found.alive_bytes},
                                    {"dead", found.dead},
                                    {"path_count", found.path_count},
                                    {"paths", array_of(found.paths, convert)}});
    }
    begin_heap_text(view);
    view.out->print("{} in {}, and {}\n", format_bytes(found.alive_bytes),
                    counted(found.alive, "live object"), counted(found.dead, "dead one"));
    for (const heap::Path& path : found.paths) {
        view.out->print("\n{} in {} ({})\n", format_bytes(path.bytes),
                        counted(path.count, "object"), format_share(path.bytes, found.alive_bytes));
        write_path(view, path, true);
        write_ownership(view, path);
    }
    view.out->write(found.path_count > found.paths.size() ? "\n" : "");
    write_rest(view, found.paths.size(), found.path_count, "path");
}

void write_heap_dominators(const HeapView& view, ObjectId start) {
    const heap::Heap& heap = view.heap();
    const heap::Dominators& dominators = view.analysis->dominators();
    if (start != heap::kNoObject && dominators.retained[start] == 0) {
        fail("{} is dead, and so retains nothing.", object_text(heap, start));
    }
    const auto tree = heap::find_retainers(*view.analysis, start, view.most(kRetainers));
    uint64_t whole = 0;
    for (const ObjectId object : dominators.order) {
        whole += dominators.dominator[object] == heap::kNoObject ? dominators.retained[object] : 0;
    }
    if (view.json) {
        const auto convert = [&](const heap::Retainer& node) { return retainer_json(heap, node); };
        return end_heap_json(view, {{"objects", dominators.order.size()},
                                    {"bytes", whole},
                                    {"dominators", array_of(tree, convert)}});
    }
    begin_heap_text(view);
    view.out->print("{} in {}. A row retains the rows under it, and stands for all objects of its "
                    "type there.\n\n",
                    format_bytes(whole), counted(dominators.order.size(), "live object"));
    TextTable table(*view.out, ">>><<",
                    {"RETAINED", "SHARE", "COUNT", "LARGEST", "HOLDER AND TYPE"});
    for (const heap::Retainer& top : tree) {
        add_retainer(heap, top, 0, whole, table);
    }
    table.finish();
}

Json type_change_json(const heap::TypeChange& row) {
    Json json{{"name", row.name}};
    json.update(heap_change_json(row.change));
    return json;
}

Json path_change_json(heap::Analysis& analysis, const heap::PathChange& path) {
    Json json = path_json(analysis.heap(),
                          heap::merged_path(analysis.heap(), analysis.holders(), path.node));
    json.update(heap_change_json(path.own));
    json["new_bytes"] = path.own_new_bytes;
    return json;
}

std::span<const heap::PathChange> grown_paths(const heap::Growth& growth) {
    return {growth.paths.begin(),
            std::ranges::find(growth.paths, 0, &heap::PathChange::own_new_bytes)};
}

Findings growth_findings(const heap::Baseline& before, heap::Analysis& after,
                         const heap::Growth& growth) {
    Findings found = findings::find_in_growth(before, after, growth);
    for (findings::Finding gap : findings::gaps_as_findings(before.gaps)) {
        gap.message.insert(0, "Of the old heap: ");
        found.push_back(gap);
    }
    return found;
}

void write_heap_diff(const HeapView& view, const heap::Baseline& before) {
    const heap::Growth growth = heap::compare(before, *view.analysis);
    const Findings found = growth_findings(before, *view.analysis, growth);
    auto paths = first_of(growth.paths, view.most(kPaths));
    // Beside the path that grew most, those that grew a hundred times less are noise.
    while (!paths.empty() &&
           paths.back().own_new_bytes <= (view.limit == 0 ? paths[0].own_new_bytes / 100 : 0)) {
        paths = paths.first(paths.size() - 1);
    }
    if (view.json) {
        Json json = growth_json(view, growth, paths);
        json["old_source"] = origin_json(before.origin);
        return end_heap_json(view, json, found);
    }
    view.out->print("Old: {}\nNew: ", heap_title(before.origin));
    begin_heap_text(view, found);
    view.out->print("Alive: {} and {} objects, from {} to {}\n\n",
                    signed_bytes(growth.total.bytes()), signed_count(growth.total.count()),
                    format_bytes(growth.total.before.bytes),
                    format_bytes(growth.total.after.bytes));
    write_type_changes(view, growth);
    view.out->write(paths.empty() ? "" : "\nWho holds what grew\n");
    for (const heap::PathChange& path : paths) {
        const bool has_moved =
            path.own_new_bytes < static_cast<uint64_t>(path.own.bytes()) / 10 * 9;
        view.out->print("\n{} and {} objects{}\n", signed_bytes(path.own.bytes()),
                        signed_count(path.own.count()),
                        has_moved
                            ? fmt::format(". Other paths lost objects of this type and size, so up "
                                          "to {} may only have moved.",
                                          format_bytes(static_cast<uint64_t>(path.own.bytes()) -
                                                       path.own_new_bytes))
                            : "");
        write_path(view, heap::merged_path(view.heap(), view.analysis->holders(), path.node), true);
    }
    view.out->write(grown_paths(growth).size() > paths.size() ? "\n" : "");
    write_rest(view, paths.size(), grown_paths(growth).size(), "path");
}

} // namespace clrscope::reports
