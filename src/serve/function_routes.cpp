// The table of functions, one function with its neighbours and lines, and the allocation graph.

#include "base/short_text.h"
#include "profile/flows.h"
#include "profile/function_detail.h"
#include "reports/listing_report.h"
#include "serve/recording_routes.h"
#include "support/error.h"
#include "support/text.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::serve {
namespace {

using namespace profile;
using reports::array_of;

constexpr uint32_t kLinesAround = 4;
constexpr size_t kLongestLine = 400;
constexpr size_t kMostInAColumn = 10;

struct Row {
    const Grouped* grouped;
    FunctionId id;
    // Of the selection, and of the baseline.
    std::array<uint64_t, 2> self{};
    std::array<uint64_t, 2> total{};
    uint64_t inlined = 0;
    Change self_change = {};
    Change total_change = {};

    const Function& function() const { return grouped->analysis->profile.functions[id]; }
    const Module& module() const { return grouped->analysis->profile.modules[function().module]; }
};

std::vector<Row> rows_of(const Subject& subject) {
    std::vector<Row> rows;
    absl::flat_hash_map<FunctionKey, size_t> places;
    for (size_t side = 0; side < (subject.baseline ? 2U : 1U); ++side) {
        const Grouped& grouped = side == 0 ? *subject.grouped : *subject.baseline;
        grouped.functions.for_each([&](FunctionId id, const FunctionTotals& totals) {
            const Row own{&grouped, id};
            if (totals.total == 0 || own.function().is_label() ||
                own.function().stands_for_missing_calls()) {
                return;
            }
            const auto [place, is_new] = places.try_emplace((*grouped.side.keys)[id], rows.size());
            Row& row = is_new ? rows.emplace_back(own) : rows[place->second];
            row.self[side] = totals.self;
            row.total[side] = totals.total;
            row.inlined += side == 0 ? totals.inlined : 0;
        });
    }
    // Rows with equal values keep this order, which is that of `report`.
    std::ranges::sort(rows, [](const Row& one, const Row& other) {
        return std::tie(other.total, other.self, one.function()) <
               std::tie(one.total, one.self, other.function());
    });
    return rows;
}

// They are the figures of `diff`, unless the functions are grouped or the baseline is scaled.
void add_changes(const Subject& subject, std::vector<Row>& rows) {
    if (!subject.grouping.changes_nothing() || !subject.is_as_diff) {
        const PartComparison parts = subject.parts();
        for (Row& row : rows) {
            row.self_change = parts.of(row.self[1], row.self[0]);
            row.total_change = parts.of(row.total[1], row.total[0]);
        }
        return;
    }
    const auto difference = subject.difference();
    for (Row& row : rows) {
        const FunctionChange& change =
            difference->of(row.grouped == subject.grouped.get() ? 1 : 0, row.id);
        row.self_change = change.self;
        row.total_change = change.total;
    }
}

bool is_significant(const Change& change) {
    return change.verdict == Verdict::More || change.verdict == Verdict::Less;
}

// By `key`, or else by `name`. Of several, the heaviest.
std::optional<FunctionId> wanted_function(const Grouped& grouped, const Request& request) {
    const auto key = parse_number(request.text("key"), 16);
    const std::string name = request.text("name");
    std::optional<FunctionId> best;
    grouped.analysis->profile.functions.for_each([&](FunctionId id, const Function& function) {
        if ((key ? (*grouped.side.keys)[id] == *key : function.name == name) &&
            (!best || grouped.functions[id].total > grouped.functions[*best].total)) {
            best = id;
        }
    });
    return best;
}

// Where a function has weight: in the stacks as they are shown, in those without grouping, or in
// the baseline's.
struct Located {
    std::shared_ptr<const Grouped> grouped;
    FunctionId id;
    std::string_view where;
};

Located locate(Recordings& recordings, const Request& request) {
    const Subject subject(recordings, request);
    // A comparison by request has scaled its trees, and their lines are not.
    const Filter filter = subject.recording->filter_of(request);
    std::optional<Located> found;
    for (const std::string_view where : {"selection", "ungrouped", "baseline"}) {
        const auto grouped = where == "baseline" ? subject.baseline
                             : where == "ungrouped"
                                 ? subject.recording->grouped(filter, {})
                                 : subject.recording->grouped(filter, subject.grouping);
        const auto id = grouped ? wanted_function(*grouped, request) : std::nullopt;
        if (id && grouped->functions[*id].total != 0) {
            return {grouped, *id, where};
        }
        found = id && !found ? Located{grouped, *id, where} : found;
    }
    if (!found) {
        fail("the recording has no such function. Choose one from the table of functions.");
    }
    return *found;
}

Json file_json(const SourceFile& file, const std::map<uint32_t, LineWeight>& weights,
               const symbols::SourceText& source) {
    std::map<uint32_t, LineWeight> shown = weights;
    for (const auto& [number, weight] : weights) {
        const size_t last = std::min(size_t{number} + kLinesAround, source.lines.size());
        for (uint32_t near = std::max(number, kLinesAround + 1) - kLinesAround; near <= last;
             ++near) {
            shown.try_emplace(near);
        }
    }
    const auto line_json = [&](const auto& row) {
        const bool is_known = row.first - 1 < source.lines.size();
        return Json{{"line", row.first},
                    {"self", row.second.self},
                    {"total", row.second.total},
                    {"text", is_known ? source.lines[row.first - 1].substr(0, kLongestLine) : ""}};
    };
    return {
        {"path", file.path}, {"problem", source.problem}, {"lines", array_of(shown, line_json)}};
}

Json detail_json(const Located& located, const Request& request, symbols::SourceFinder* sources) {
    const Grouped& grouped = *located.grouped;
    const FunctionId id = located.id;
    const Profile& profile = grouped.analysis->profile;
    const FunctionDetail detail =
        function_detail(profile, grouped.analysis->selection, grouped.tree, grouped.functions, id);
    const auto neighbours = [&](const std::string& name, std::span<const Neighbour> all) {
        return table_json(
            request, {name, "-total", 12}, array_of(all, [&](const Neighbour& each) {
                Json json = function_json(grouped, each.function);
                json.update({{"total", each.weight}, {"inlined", each.inlined ? each.weight : 0}});
                json["indirect"] = each.is_indirect;
                return json;
            }));
    };
    const symbols::SourceText withheld{{}, "this file was exported without source text"};
    const auto inlined = [&](const InlinedHere& each) {
        Json json = function_json(grouped, each.function);
        json["certain"] = each.certain;
        return json;
    };
    std::map<FileId, std::map<uint32_t, LineWeight>> files;
    for (const auto& [place, weight] : detail.lines) {
        files[place.first][place.second] = weight;
    }
    Json json = function_json(grouped, id);
    json.update({{"where", located.where},
                 {"whole", grouped.total()},
                 {"self", grouped.functions[id].self},
                 {"total", grouped.functions[id].total},
                 {"callers", neighbours("callers", detail.callers)},
                 {"callees", neighbours("callees", detail.callees)},
                 {"has_code", !profile.code.empty()},
                 {"inlined_here", array_of(grouped.analysis->functions[id].inlined_here, inlined)},
                 {"files", array_of(files, [&](const auto& row) {
                      const SourceFile& file = profile.files[row.first];
                      const Module& module = profile.modules[profile.functions[id].module];
                      return file_json(file, row.second,
                                       sources != nullptr ? sources->find(file, module) : withheld);
                  })}});
    return json;
}

Json flows_json(const Grouped& grouped, const Request& request) {
    const std::string type = to_lower(request.text("type"));
    const Flows flows = flows_of(
        grouped.tree, request.number("columns", 4, 12), kMostInAColumn, [&](FunctionId last) {
            return type.empty() || contains(to_lower(grouped.analysis->name_of(last)), type);
        });
    const auto place_json = [&](const Flows::Place& place) {
        return Json{{"column", place.column},
                    {"function", place.function ? function_json(grouped, *place.function) : Json()},
                    {"category", index_of(place.category)},
                    {"total", place.weight}};
    };
    const auto link_json = [](const auto& link) {
        return Json{
            {"source", link.first.first}, {"target", link.first.second}, {"value", link.second}};
    };
    return {{"places", array_of(flows.places, place_json)},
            {"links", array_of(flows.links, link_json)}};
}

} // namespace

Json function_table(const Subject& subject, const Request& request, const TableForm& form,
                    bool only_changed) {
    std::vector<Row> rows = rows_of(subject);
    if (subject.baseline) {
        add_changes(subject, rows);
    }
    std::erase_if(rows, [&](const Row& row) {
        return only_changed && !is_significant(row.self_change) &&
               (!is_significant(row.total_change) || row.function().kind != FunctionKind::Managed);
    });
    TableSource source{rows.size(), [&](size_t index) {
                           const Row& row = rows[index];
                           Json json = function_json(*row.grouped, row.id);
                           json.update({{"self", row.self[0]},
                                        {"total", row.total[0]},
                                        {"inlined", row.inlined},
                                        {"self_change", change_json(row.self_change)},
                                        {"total_change", change_json(row.total_change)}});
                           return json;
                       }};
    // Gains and losses are both of interest, so changes go by their size.
    source.numbers = {
        {"self", [&](size_t row) { return static_cast<double>(rows[row].self[0]); }},
        {"total", [&](size_t row) { return static_cast<double>(rows[row].total[0]); }},
        {"self_change.0", [&](size_t row) { return std::abs(rows[row].self_change.net.change()); }},
        {"total_change.0",
         [&](size_t row) { return std::abs(rows[row].total_change.net.change()); }}};
    source.texts = {
        {"name", [&](size_t row) { return rows[row].function().name; }},
        {"module", [&](size_t row) { return std::string(base_name(rows[row].module().path)); }}};
    return table_json(request, form, source);
}

void add_function_routes(Recordings& recordings, Routes& routes) {
    routes["recording/functions"] = [&](const Request& request) {
        const Subject subject(recordings, request);
        const std::string order = subject.baseline ? "-self_change.0" : "-self";
        const TableForm form = request.has("brief") ? TableForm{"functions", order, 10}
                                                    : TableForm{"functions", order, 100, "search"};
        return Json{{"total", subject.grouped->total()},
                    {"functions", function_table(subject, request, form, false)}};
    };
    routes["recording/function"] = [&](const Request& request) {
        return detail_json(locate(recordings, request), request, recordings.sources.get());
    };
    routes["recording/code"] = [&](const Request& request) {
        const Located located = locate(recordings, request);
        const Analysis& analysis = *located.grouped->analysis;
        return reports::listings_json(analysis,
                                      listings_of(analysis.profile, analysis.selection, located.id),
                                      *recordings.sources);
    };
    routes["recording/flows"] = [&](const Request& request) {
        return flows_json(*Subject(recordings, request).grouped, request);
    };
}

} // namespace clrscope::serve
