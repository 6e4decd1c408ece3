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
constexpr size_t kMostNeighbours = 500;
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

std::vector<Row> rows_of(const Subject& subject, const std::string& search) {
    std::vector<Row> rows;
    absl::flat_hash_map<FunctionKey, size_t> places;
    for (size_t side = 0; side < (subject.baseline ? 2U : 1U); ++side) {
        const Grouped& grouped = side == 0 ? *subject.grouped : *subject.baseline;
        grouped.functions.for_each([&](FunctionId id, const FunctionTotals& totals) {
            const Row own{&grouped, id};
            if (totals.total == 0 || own.function().is_label() ||
                own.function().stands_for_missing_calls() ||
                (!search.empty() && !is_found(search, own.function(), own.module()))) {
                return;
            }
            const auto [place, is_new] = places.try_emplace((*grouped.side.keys)[id], rows.size());
            Row& row = is_new ? rows.emplace_back(own) : rows[place->second];
            row.self[side] = totals.self;
            row.total[side] = totals.total;
            row.inlined += side == 0 ? totals.inlined : 0;
        });
    }
    return rows;
}

// They are the figures of `diff`, unless the functions are grouped or the baseline is scaled.
void add_changes(const Subject& subject, bool is_grouped, std::vector<Row>& rows) {
    if (is_grouped || subject.scale != 1) {
        const PartComparison parts = subject.parts();
        for (Row& row : rows) {
            row.self_change = parts.of(row.self[1], row.self[0]);
            row.total_change = parts.of(row.total[1], row.total[0]);
        }
        return;
    }
    const auto difference = subject.recording->difference(*subject.baseline, *subject.grouped);
    for (Row& row : rows) {
        const FunctionChange& change =
            difference->of(row.grouped == subject.grouped.get() ? 1 : 0, row.id);
        row.self_change = change.self;
        row.total_change = change.total;
    }
}

// By `sort`, which is a column, with a minus before it for the largest first.
void sort_rows(std::vector<Row>& rows, const Request& request) {
    std::string column = request.has("sort") ? request.text("sort") : "-self";
    const bool descends = column.starts_with('-');
    column.erase(0, descends ? 1 : 0);
    const auto sort_by = [&](const auto& value_of) {
        std::ranges::sort(rows, [&](const Row& one, const Row& other) {
            const auto order = value_of(one) <=> value_of(other);
            return order != 0 ? (order > 0) == descends
                              : std::tie(other.total, one.function()) <
                                    std::tie(one.total, other.function());
        });
    };
    if (column == "name" || column == "module") {
        return sort_by([&, by_name = column == "name"](const Row& row) {
            return by_name ? std::string_view(row.function().name) : base_name(row.module().path);
        });
    }
    sort_by([is_total = column.starts_with("total"),
             is_change = column.ends_with("_change")](const Row& row) {
        return is_change ? (is_total ? row.total_change : row.self_change).net.change()
                         : static_cast<double>((is_total ? row.total : row.self)[0]);
    });
}

Json functions_json(const Subject& subject, const Request& request) {
    std::vector<Row> rows = rows_of(subject, to_lower(request.text("search")));
    if (subject.baseline) {
        add_changes(subject, !grouping_of(request).changes_nothing(), rows);
    }
    sort_rows(rows, request);
    const auto shown = std::span(rows).first(std::min(rows.size(), request.number("limit", 100)));
    return {{"total", subject.grouped->analysis->total()},
            {"count", rows.size()},
            {"functions", array_of(shown, [](const Row& row) {
                 Json json = function_json(*row.grouped, row.id);
                 json.update({{"self", row.self[0]},
                              {"total", row.total[0]},
                              {"inlined", row.inlined},
                              {"self_change", change_json(row.self_change)},
                              {"total_change", change_json(row.total_change)}});
                 return json;
             })}};
}

// By `key`, or else by `name`. Of several, the heaviest.
FunctionId wanted_function(const Grouped& grouped, const Request& request) {
    const std::string key = request.text("key");
    const std::string name = request.text("name");
    std::optional<FunctionId> best;
    grouped.analysis->profile.functions.for_each([&](FunctionId id, const Function& function) {
        if ((key.empty() ? function.name == name : key_text((*grouped.side.keys)[id]) == key) &&
            (!best || grouped.functions[id].total > grouped.functions[*best].total)) {
            best = id;
        }
    });
    if (!best) {
        fail("the recording has no such function. Choose one from the table of functions.");
    }
    return *best;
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

Json detail_json(const Grouped& grouped, const Request& request, symbols::SourceFinder& sources) {
    const Profile& profile = grouped.analysis->profile;
    const FunctionId id = wanted_function(grouped, request);
    const FunctionDetail detail =
        function_detail(profile, grouped.analysis->selection, grouped.tree, grouped.functions, id);
    const auto neighbours = [&](std::span<const Neighbour> all) {
        return array_of(
            all.first(std::min(all.size(), kMostNeighbours)), [&](const Neighbour& each) {
                Json json = function_json(grouped, each.function);
                json.update({{"total", each.weight}, {"inlined", each.inlined ? each.weight : 0}});
                json["indirect"] = each.is_indirect;
                return json;
            });
    };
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
    json.update({{"whole", grouped.analysis->total()},
                 {"self", grouped.functions[id].self},
                 {"total", grouped.functions[id].total},
                 {"callers", neighbours(detail.callers)},
                 {"caller_count", detail.callers.size()},
                 {"callees", neighbours(detail.callees)},
                 {"callee_count", detail.callees.size()},
                 {"has_code", !profile.code.empty()},
                 {"inlined_here", array_of(grouped.analysis->functions[id].inlined_here, inlined)},
                 {"files", array_of(files, [&](const auto& row) {
                      const SourceFile& file = profile.files[row.first];
                      return file_json(
                          file, row.second,
                          sources.find(file, profile.modules[profile.functions[id].module]));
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

void add_function_routes(Recordings& recordings, Routes& routes) {
    routes["recording/functions"] = [&](const Request& request) {
        return functions_json({recordings, request}, request);
    };
    routes["recording/function"] = [&](const Request& request) {
        return detail_json(*Subject(recordings, request).grouped, request, *recordings.sources);
    };
    routes["recording/code"] = [&](const Request& request) {
        const Subject subject(recordings, request);
        const Analysis& analysis = *subject.grouped->analysis;
        const FunctionId function = wanted_function(*subject.grouped, request);
        return reports::listings_json(analysis,
                                      listings_of(analysis.profile, analysis.selection, function),
                                      *recordings.sources);
    };
    routes["recording/flows"] = [&](const Request& request) {
        return flows_json(*Subject(recordings, request).grouped, request);
    };
}

} // namespace clrscope::serve
