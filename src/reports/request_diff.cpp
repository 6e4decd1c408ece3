#include "profile/operations.h"
#include "reports/diff_wording.h"
#include "reports/json_parts.h"
#include "reports/wording.h"

#include <fmt/format.h>

#include <cmath>

namespace clrscope::reports {
namespace {

using namespace profile;

constexpr size_t kLongestInDiff = 90;

struct FigureRow {
    const EndpointChange* endpoint;
    const Figure* figure;
    Unit unit;
    std::string what;
};

std::vector<FigureRow> changed_figures(const Comparison& comparison,
                                       const RequestComparison& requests) {
    std::vector<FigureRow> rows;
    const Metric& metric = comparison.after.metric();
    for (const EndpointChange& endpoint : requests.endpoints) {
        rows.push_back({&endpoint, &endpoint.duration, Unit::Nanoseconds, "median duration"});
        rows.push_back({&endpoint, &endpoint.cost, metric.unit, std::string(metric.name)});
        for (const OperationChange& each : endpoint.operations) {
            const std::string text = fmt::format("{}: {}", kIoKindNames[index_of(each.kind)],
                                                 short_operation_text(each.text, kLongestInDiff));
            rows.push_back({&endpoint, &each.count, Unit::Count, "count of " + text});
            rows.push_back({&endpoint, &each.time, Unit::Nanoseconds, "time in " + text});
        }
    }
    std::erase_if(rows, [](const FigureRow& row) { return row.figure->verdict == Verdict::Same; });
    return rows;
}

std::string factor_text(const Figure& figure) {
    const auto [before, after] = figure.sides;
    if (before == 0 || after == 0) {
        return before == 0 ? "new" : "gone";
    }
    return std::max(before, after) < 2 * std::min(before, after)
               ? fmt::format("{:+.0f}%", 100 * figure.change() / before)
           : after > before ? fmt::format("{:.1f}x more", after / before)
                            : fmt::format("{:.1f}x less", before / after);
}

Json figure_json(const Figure& figure) {
    return {{"old", figure.sides[0]},
            {"new", figure.sides[1]},
            {"change", figure.change()},
            {"error", figure.error},
            {"verdict", kVerdictNames[index_of(figure.verdict)]}};
}

} // namespace

void write_request_diff(const DiffView& view, const RequestComparison& requests,
                        formats::Output& out) {
    const std::vector<FigureRow> rows = changed_figures(*view.comparison, requests);
    std::array<uint64_t, 2> counts{};
    for (const EndpointChange& each : requests.endpoints) {
        counts = {counts[0] + each.requests[0], counts[1] + each.requests[1]};
    }
    write_diff_paragraph(
        view,
        fmt::format(
            "Compared by request: {} old and {} new, to {}. {} Work outside requests is left out "
            "(--physical compares totals).{}",
            format_count(counts[0]), format_count(counts[1]),
            counted(requests.endpoints.size(), "endpoint"),
            rows.empty()
                ? "No endpoint has changed beyond noise."
                : "In the tables of functions, the old side is scaled to the new one's requests.",
            requests.left_out.empty()
                ? ""
                : fmt::format(" Not compared, as one recording has too few requests or none: {}.",
                              fmt::join(first_of(requests.left_out, view.rows), ", "))),
        out);
    Cells cells{{"change", "old", "new", "For each request"}};
    const EndpointChange* last = nullptr;
    size_t of_endpoint = 0;
    for (const auto& [endpoint, figure, unit, what] : rows) {
        if (std::exchange(last, endpoint) != endpoint) {
            cells.rows.push_back({"", "", "", printable(endpoint->name, kLongestName)});
            of_endpoint = 0;
        }
        if (++of_endpoint <= view.rows) {
            cells.rows.push_back({factor_text(*figure), mean_text(unit, figure->sides[0]),
                                  mean_text(unit, figure->sides[1]), "  " + what});
        }
    }
    write_diff_table(view, cells, out);
}

void add_request_diff(const RequestComparison& requests, Json& json) {
    const auto operation = [](const OperationChange& each) {
        return Json{{"kind", kIoKindNames[index_of(each.kind)]},
                    {"text", each.text},
                    {"count", figure_json(each.count)},
                    {"time", figure_json(each.time)}};
    };
    json["load_ratio"] = requests.load_ratio;
    json["endpoints"] = array_of(requests.endpoints, [&](const EndpointChange& each) {
        return Json{{"name", each.name},
                    {"old_requests", each.requests[0]},
                    {"new_requests", each.requests[1]},
                    {"per_request", figure_json(each.cost)},
                    {"duration", figure_json(each.duration)},
                    {"operations", array_of(each.operations, operation)}};
    });
    json["endpoints_left_out"] = requests.left_out;
}

std::string request_gate_failure(const Comparison& comparison, const RequestComparison& requests,
                                 double share) {
    for (const auto& [endpoint, figure, unit, what] : changed_figures(comparison, requests)) {
        // An operation that has replaced another is no growth, so their sum counts.
        const bool is_of_endpoint = figure == &endpoint->duration || figure == &endpoint->cost;
        Figure all_calls{{}, 0, figure->verdict};
        for (const OperationChange& each : endpoint->operations) {
            all_calls.sides = {all_calls.sides[0] + each.count.sides[0],
                               all_calls.sides[1] + each.count.sides[1]};
        }
        if (figure->grew_over(share) &&
            (is_of_endpoint || (unit == Unit::Count && all_calls.grew_over(share)))) {
            return fmt::format(
                "for each request to {}, the {} grew from {} to {}, which is by more than {:g}%",
                printable(endpoint->name, kLongestName), what, mean_text(unit, figure->sides[0]),
                mean_text(unit, figure->sides[1]), share * 100);
        }
    }
    return "";
}

} // namespace clrscope::reports
