#include "profile/endpoints.h"
#include "profile/operations.h"
#include "profile/own_code.h"
#include "reports/markdown.h"
#include "reports/sections.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace profile;

std::vector<std::string> weighed_row(const Analysis& analysis, uint64_t weight, std::string name) {
    return {format_share(weight, analysis.total()), format_amount(analysis.metric().unit, weight),
            std::move(name)};
}

Cells endpoint_cells(const Analysis& analysis, size_t rows) {
    Cells cells{{"share", "total", "requests", "median", "99%", "Endpoints"}};
    const bool is_known = analysis.profile.settings.has_requests &&
                          has_contexts(analysis.profile, analysis.selection.metric);
    const auto all = is_known ? endpoints(analysis) : std::vector<Endpoint>();
    for (const Endpoint& each : first_of(all, rows)) {
        auto& row = cells.rows.emplace_back(
            weighed_row(analysis, each.weight.total, std::string(each.name)));
        const bool is_timed = each.count() != 0;
        row.insert(row.end() - 1, {is_timed ? format_count(each.count()) : "",
                                   is_timed ? format_time(each.median) : "",
                                   is_timed ? format_time(each.p99) : ""});
    }
    return cells;
}

Cells line_cells(const Analysis& analysis, size_t rows) {
    std::vector<OwnFunction::Line> lines;
    for (const OwnFunction& function : rank_own_code(analysis)) {
        lines.insert(lines.end(), function.lines.begin(), function.lines.end());
    }
    std::ranges::stable_sort(lines, std::greater{}, &OwnFunction::Line::weight);
    Cells cells{{"share", "total", "Your code, with what it calls in packages and in .NET"}};
    for (const OwnFunction::Line& line : first_of(lines, rows)) {
        cells.rows.push_back(weighed_row(
            analysis, line.weight,
            place_of(analysis.profile, line.site) +
                (line.callee ? ", mostly in " + function_label(analysis, *line.callee) : "")));
    }
    return cells;
}

// The last frames of some metrics say what was allocated, thrown, awaited or sent.
Cells leaf_cells(const Analysis& analysis, size_t rows) {
    std::map<FunctionId, uint64_t> weights;
    analysis.selection.by_stack.for_each([&](StackId stack, const Weight& weight) {
        const Profile& profile = analysis.profile;
        weights[profile.locations[profile.stacks[stack].location].frames.back().function] +=
            weight.total;
    });
    std::vector<std::pair<FunctionId, uint64_t>> all(weights.begin(), weights.end());
    std::erase_if(all, [&](const auto& each) {
        return each.second == 0 || !analysis.profile.functions[each.first].is_label();
    });
    std::ranges::stable_sort(all, std::greater{}, [](const auto& each) { return each.second; });
    Cells cells{{"share", "total", "What"}};
    for (const auto& [function, weight] : first_of(all, rows)) {
        cells.rows.push_back(weighed_row(analysis, weight, name_text(analysis.name_of(function))));
    }
    return cells;
}

Cells function_cells(const Analysis& analysis, size_t rows) {
    Cells cells{{"share", "self", "total", "Top functions"}};
    const auto all = rank_functions(analysis.profile, analysis.functions, &FunctionTotals::self);
    for (const FunctionId id : first_of(all, rows)) {
        if (const FunctionTotals& totals = analysis.functions[id]; totals.self != 0) {
            auto& row = cells.rows.emplace_back(
                weighed_row(analysis, totals.self, function_label(analysis, id)));
            row.insert(row.end() - 1, format_amount(analysis.metric().unit, totals.total));
        }
    }
    return cells;
}

} // namespace

void write_markdown_report(const Analysis& analysis, size_t rows, formats::Output& out) {
    out.print("### {}\n", markdown_text(title(analysis)));
    if (analysis.total() == 0) {
        out.print("\n{}\n", markdown_text(analysis.metric().if_empty));
    }
    write_markdown_findings(findings::find_all(analysis), out);
    write_markdown_table(endpoint_cells(analysis, rows), out);
    for (const Cells& cells : scope_tables(analysis, rows)) {
        write_markdown_table(cells, out);
    }
    write_markdown_table(line_cells(analysis, rows), out);
    if (!analysis.is_sampled_time()) {
        write_markdown_table(leaf_cells(analysis, rows), out);
    }
    write_markdown_table(function_cells(analysis, rows), out);
    for (const std::string& line : measurement_lines(analysis)) {
        out.print("\n{}\n", markdown_text(line));
    }
}

} // namespace clrscope::reports
