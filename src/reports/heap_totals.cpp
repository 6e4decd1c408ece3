// The reports that count: by type, by region, by kind of handle and by text.

#include "reports/heap_parts.h"

#include <map>

namespace clrscope::reports {
namespace {

using heap::Occupancy;

constexpr size_t kTotalRows = 25;

Json occupancy_json(const Occupancy& own) {
    return {{"size", own.size},
            {"committed", own.committed},
            {"live_objects", own.alive.count},
            {"live_bytes", own.alive.bytes},
            {"dead_objects", own.dead.count},
            {"dead_bytes", own.dead.bytes},
            {"free_bytes", own.free_bytes},
            {"largest_free", own.largest_free},
            {"unread_bytes", own.unread_bytes},
            {"pinned_objects", own.pinned}};
}

Json regions_json(const HeapView& view, const std::vector<Occupancy>& regions) {
    const auto start = [](heap::Generation generation) {
        return Json{{"generation", static_cast<int>(generation)}, {"name", name_of(generation)}};
    };
    Json json{{"generations", Json::array()}, {"regions", Json::array()}};
    const auto generations = heap::by_generation(view.heap(), regions);
    for (size_t index = 0; index < generations.size(); ++index) {
        Json& row = json["generations"].emplace_back(start(static_cast<heap::Generation>(index)));
        row["regions"] = generations[index].regions;
        row.update(occupancy_json(generations[index]));
    }
    for (size_t index = 0; index < std::min(regions.size(), view.most_in_text(0)); ++index) {
        const heap::Region& region = view.heap().regions[index];
        Json& row = json["regions"].emplace_back(start(region.generation));
        row["start"] = format_address(region.start);
        row["end"] = format_address(region.end);
        row["heap"] = region.gc_heap;
        row.update(occupancy_json(regions[index]));
    }
    return json;
}

std::vector<std::string> occupancy_row(std::vector<std::string> row, const Occupancy& own) {
    for (const uint64_t bytes : {own.committed, own.size, own.alive.bytes, own.dead.bytes,
                                 own.free_bytes, own.largest_free}) {
        row.push_back(format_bytes(bytes));
    }
    row.push_back(format_count(own.pinned));
    return row;
}

std::vector<std::string> occupancy_titles(std::vector<std::string> row) {
    row.insert(row.end(), {"COMMITTED", "SIZE", "ALIVE", "DEAD", "FREE", "LARGEST FREE", "PINNED"});
    return row;
}

} // namespace

Json totals_json(const heap::Totals& totals, size_t most) {
    const auto row_json = [&](const heap::TypeTotal& row) {
        Json json{{"name", row.name}, {"count", row.amount.count}, {"bytes", row.amount.bytes}};
        if (totals.has_retained) {
            json["retained"] = row.retained;
        }
        json["method_tables"] = array_of(row.method_tables, format_address);
        json["collectible"] = row.is_collectible;
        return json;
    };
    Json json{{"objects", totals.counted.count},
              {"bytes", totals.counted.bytes},
              {"free_bytes", totals.has_free ? Json(totals.free_bytes) : Json()},
              {"unread_bytes", totals.unread_bytes}};
    if (totals.only_reachable) {
        json["dead"] = {{"objects", totals.dead.count}, {"bytes", totals.dead.bytes}};
    }
    json["types"] = array_of(first_of(totals.types, most), row_json);
    return json;
}

void write_heap_stats(const HeapView& view, bool only_reachable, bool with_retained) {
    const heap::Totals totals = heap::total_by_type(*view.analysis, only_reachable, with_retained);
    const Findings found = with_retained ? findings::find_in_heap(*view.analysis) : Findings();
    if (view.json) {
        return end_heap_json(view, totals_json(totals, view.most_in_text(kTotalRows)), found);
    }
    begin_heap_text(view, found);
    formats::Output& out = *view.out;
    out.print("{} in {}, {}.{}\n\n", format_bytes(totals.counted.bytes),
              counted(totals.counted.count, only_reachable ? "live object" : "object"),
              only_reachable ? fmt::format("and {} in {}", format_bytes(totals.dead.bytes),
                                           counted(totals.dead.count, "dead one"))
                             : "dead ones too",
              totals.has_free
                  ? fmt::format(" {} between them is free.", format_bytes(totals.free_bytes))
                  : "");
    const auto with_first = [&](std::string first, std::vector<std::string> row) {
        if (with_retained) {
            row.insert(row.begin(), std::move(first));
        }
        return row;
    };
    TextTable table(out, with_retained ? ">>>><" : ">>><",
                    with_first("RETAINED", {"BYTES", "SHARE", "COUNT", "TYPE"}));
    const auto rows = first_of(totals.types, view.most(kTotalRows));
    for (const heap::TypeTotal& row : rows) {
        table.add(with_first(format_bytes(row.retained),
                             {format_bytes(row.amount.bytes),
                              format_share(row.amount.bytes, totals.counted.bytes),
                              format_count(row.amount.count), row.name}));
    }
    table.finish();
    write_rest(view, rows.size(), totals.types.size(), "type");
    out.write(with_retained
                  ? "\n`clrscope heap why` shows what holds a type.\n"
                  : "\n--retained adds what each type keeps alive, and looks for leaks.\n");
}

void write_heap_findings(const HeapView& view) {
    const Findings found = findings::find_in_heap(*view.analysis);
    if (view.json) {
        return end_heap_json(view, Json::object(), found);
    }
    begin_heap_text(view, found);
    if (found.empty()) {
        view.out->write(
            "No known kind of leak or waste was found. `clrscope heap dominators` shows "
            "what retains most.\n");
    }
}

void write_heap_regions(const HeapView& view) {
    need_more_than_graph(view.heap(), "its regions and free space");
    const std::vector<Occupancy> regions = heap::occupancy_by_region(*view.analysis);
    Findings found;
    findings::find_fragmentation(
        {view.analysis, heap::total_by_type(*view.analysis, true, false).counted.bytes}, found);
    if (view.json) {
        return end_heap_json(view, regions_json(view, regions), found);
    }
    begin_heap_text(view, found);
    TextTable summary(*view.out, "<>>>>>>>>", occupancy_titles({"", "REGIONS"}));
    const auto generations = heap::by_generation(view.heap(), regions);
    Occupancy all;
    for (size_t index = 0; index < generations.size(); ++index) {
        const Occupancy& own = generations[index];
        summary.add(occupancy_row(
            {std::string(name_of(static_cast<heap::Generation>(index))), format_count(own.regions)},
            own));
        all.add(own);
    }
    summary.add(occupancy_row({"all", format_count(all.regions)}, all));
    summary.finish();
    view.out->write("\nThe regions with most free space\n");
    TextTable table(*view.out, "<<>>>>>>>>", occupancy_titles({"START", "", "HEAP"}));
    const auto shown = heap::largest(
        static_cast<uint32_t>(regions.size()), view.most(kTotalRows), [](uint32_t) { return true; },
        [&](uint32_t index) { return std::pair(regions[index].free_bytes, regions[index].size); });
    for (const uint32_t index : shown) {
        const heap::Region& region = view.heap().regions[index];
        table.add(
            occupancy_row({format_address(region.start), std::string(name_of(region.generation)),
                           std::to_string(region.gc_heap)},
                          regions[index]));
    }
    table.finish();
    write_rest(view, shown.size(), regions.size(), "region");
}

void write_heap_handles(const HeapView& view) {
    need_more_than_graph(view.heap(), "its handles");
    const heap::Heap& heap = view.heap();
    std::map<std::string_view, uint64_t> kinds;
    std::map<std::pair<std::string_view, std::string_view>, heap::Amount> groups;
    for (const heap::Handle& handle : heap.handles) {
        const bool is_null = handle.object == heap::kNoObject;
        ++kinds[name_of(handle.kind)];
        groups[{name_of(handle.kind),
                is_null ? "(null)" : std::string_view(heap.type(handle.object).name)}]
            .add({1, is_null ? 0 : heap.size(handle.object)});
    }
    if (view.json) {
        const auto handle_json = [&](const heap::Handle& handle) {
            return Json{{"address", format_address(handle.address)},
                        {"kind", name_of(handle.kind)},
                        {"object", object_json(heap, handle.object)},
                        {"dependent", object_json(heap, handle.dependent)}};
        };
        return end_heap_json(
            view,
            {{"count", heap.handles.size()},
             {"kinds", kinds},
             {"handles", array_of(first_of(heap.handles, view.most_in_text(0)), handle_json)}});
    }
    begin_heap_text(view);
    view.out->write(counted(heap.handles.size(), "handle"));
    for (const auto& [kind, count] : kinds) {
        view.out->print("{} {} {}", kind == kinds.begin()->first ? ":" : ",", format_count(count),
                        kind);
    }
    view.out->write("\n\n");
    std::vector<std::pair<std::pair<std::string_view, std::string_view>, heap::Amount>> rows(
        groups.begin(), groups.end());
    std::ranges::stable_sort(rows, std::greater(),
                             [](const auto& row) { return row.second.count; });
    TextTable table(*view.out, ">><<", {"COUNT", "BYTES", "KIND", "TYPE"});
    for (const auto& [key, amount] : first_of(rows, view.most(kTotalRows))) {
        table.add({format_count(amount.count), format_bytes(amount.bytes), std::string(key.first),
                   std::string(key.second)});
    }
    table.finish();
    write_rest(view, view.most(kTotalRows), rows.size(), "row");
}

Json duplicates_json(heap::Analysis& analysis, const heap::Duplicates& group) {
    Json json = object_json(analysis.heap(), group.example);
    json.update({{"count", group.count},
                 {"wasted", group.wasted},
                 {"path", findings::HeapContext{&analysis, 0}.path_to(group.example)}});
    return json;
}

void write_heap_strings(const HeapView& view) {
    need_more_than_graph(view.heap(), "the text of its strings");
    const heap::Heap& heap = view.heap();
    const heap::StringTotals totals = heap::find_duplicates(*view.analysis);
    const auto groups = first_of(totals.groups, view.most(kTotalRows));
    const findings::HeapContext context{view.analysis, 0};
    if (view.json) {
        const auto group_json = [&](const heap::Duplicates& group) {
            return duplicates_json(*view.analysis, group);
        };
        return end_heap_json(view, {{"strings", totals.alive.count},
                                    {"bytes", totals.alive.bytes},
                                    {"copies", totals.wasted.count},
                                    {"wasted", totals.wasted.bytes},
                                    {"has_values", heap.values != nullptr},
                                    {"duplicate_count", totals.groups.size()},
                                    {"duplicates", array_of(groups, group_json)}});
    }
    begin_heap_text(view);
    view.out->print("{} in {}. Copies of others waste {} in {}.\n{}\n",
                    format_bytes(totals.alive.bytes), counted(totals.alive.count, "live string"),
                    format_bytes(totals.wasted.bytes), format_count(totals.wasted.count),
                    heap.values ? "" : fmt::format("{}\n", kNoValues));
    TextTable table(*view.out, ">><<", {"WASTED", "COUNT", "TEXT", "ONE IS AT"});
    for (const heap::Duplicates& group : groups) {
        table.add({format_bytes(group.wasted), format_count(group.count),
                   glimpse(heap, group.example), context.path_to(group.example)});
    }
    table.finish();
    write_rest(view, groups.size(), totals.groups.size(), "text");
}

} // namespace clrscope::reports
