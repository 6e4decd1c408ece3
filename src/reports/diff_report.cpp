#include "profile/context_frames.h"
#include "reports/diff_wording.h"
#include "reports/markdown.h"
#include "reports/text_table.h"
#include "reports/wording.h"

#include <fmt/format.h>

#include <cmath>

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;

constexpr size_t kFramesShown = 4;

bool has_changed(const Change& change) {
    return change.verdict == Verdict::More || change.verdict == Verdict::Less;
}

struct Row {
    const Change* change;
    std::string label;
};

void write_table(const DiffView& view, const std::string& title, const std::vector<Row>& rows,
                 Output& out) {
    const Comparison& comparison = *view.comparison;
    const Unit unit = comparison.after.metric().unit;
    Cells cells{{"change", "error", "old", "new", title}};
    for (const auto& [change, label] : first_of(rows, view.rows)) {
        cells.rows.push_back({change_text(comparison, change->net.change()),
                              "±" + format_amount(unit, static_cast<uint64_t>(change->error())),
                              format_amount(unit, change->net.sides[0].total),
                              format_amount(unit, change->net.sides[1].total), label});
    }
    write_diff_table(view, cells, out);
    if (rows.size() > view.rows) {
        out.print("{}and {} more (--top)\n", view.is_markdown ? "\n" : "  ",
                  format_count(rows.size() - view.rows));
    }
}

std::string function_text(const Comparison& comparison, NameId name, const Change& change) {
    const bool is_folded = change.net.change() != change.measured.change();
    const bool is_host = std::ranges::count(comparison.moves, name,
                                            [](const Move& move) { return move.edge.first; }) != 0;
    return name_text(comparison.name_of(name)) +
           (!is_folded ? "" : (is_host ? "  (with what moved)" : "  (without what moved)"));
}

void write_functions(const DiffView& view, Output& out) {
    const Comparison& comparison = *view.comparison;
    std::vector<Row> by_self;
    std::vector<Row> by_total;
    std::vector<Row> labels;
    std::vector<Row> scopes;
    for (const FunctionChange& each : comparison.functions) {
        if (names_a_scope(comparison.name_of(each.name))) {
            scopes.insert(scopes.end(), has_changed(each.total) ? 1 : 0,
                          {&each.total, name_text(comparison.name_of(each.name))});
        } else if (has_changed(each.self)) {
            (comparison.tree.names[each.name].is_label ? labels : by_self)
                .push_back({&each.self, function_text(comparison, each.name, each.self)});
        } else if (has_changed(each.total) && comparison.tree.names[each.name].is_method) {
            by_total.push_back({&each.total, function_text(comparison, each.name, each.total)});
        }
    }
    for (std::vector<Row>* rows : {&by_total, &scopes}) {
        std::ranges::stable_sort(*rows, std::greater(),
                                 [](const Row& row) { return std::abs(row.change->net.change()); });
    }
    write_table(view, "Tests, regions and labels", scopes, out);
    if (by_self.empty() && by_total.empty() && labels.empty()) {
        out.write("\nNo function changed by more than its error.\n");
    }
    write_table(view, "Functions that changed themselves", by_self, out);
    write_table(view, "Functions that changed through what they call", by_total, out);
    write_table(view, "By type", labels, out);
}

void write_changed_stacks(const DiffView& view, Output& out) {
    std::vector<Row> rows;
    for (const StackChange& each : view.comparison->stacks) {
        if (!has_changed(each.change)) {
            break;
        }
        std::vector<std::string> names;
        for (const std::string_view name : rows.size() < view.rows
                                               ? view.comparison->tree.stack_of(each.node)
                                               : std::vector<std::string_view>()) {
            names.insert(names.begin(), name_text(name));
            names.resize(std::min(names.size(), kFramesShown));
        }
        rows.push_back({&each.change, fmt::format("{}", fmt::join(names, " < "))});
    }
    write_table(view, "Stacks, from their innermost frame", rows, out);
}

void write_total(const Comparison& comparison, Output& out) {
    const Change& total = comparison.total;
    const double change = total.net.change();
    const std::string figures = fmt::format(
        "{} ±{}{}", change_text(comparison, change),
        format_amount(comparison.after.metric().unit, static_cast<uint64_t>(total.error())),
        comparison.before.total() == 0
            ? ""
            : fmt::format(", or {:+.1f}%",
                          100 * change / static_cast<double>(comparison.before.total())));
    if (total.verdict == Verdict::Same) {
        out.print("The total has not changed beyond noise: {}.\n", figures);
    } else {
        out.print("The total has {}: {}.\n", change > 0 ? "grown" : "fallen", figures);
    }
}

void write_markdown_head(const DiffView& view, Output& out) {
    const Comparison& comparison = *view.comparison;
    out.print("### Change in {}\n\n- Old: {}\n- New: {}\n\n",
              markdown_text(comparison.after.selection.metric),
              markdown_text(title(comparison.before)), markdown_text(title(comparison.after)));
    if (const std::string failure = gate_failure(view); !failure.empty()) {
        out.print("**Failed:** {}.\n\n", markdown_text(failure));
    } else if (view.gate) {
        out.print("**Passed:** nothing has clearly grown by more than {:g}% of the old total.\n\n",
                  *view.gate * 100);
    }
}

} // namespace

void write_diff(const DiffView& view, Output& out) {
    const Comparison& comparison = *view.comparison;
    if (view.is_markdown) {
        write_markdown_head(view, out);
    } else {
        out.print("old: {}\nnew: {}\n\n", printable(title(comparison.before)),
                  printable(title(comparison.after)));
    }
    if (comparison.requests) {
        write_request_diff(view, *comparison.requests, out);
    } else {
        write_total(comparison, out);
    }
    const auto found = comparison_findings(view);
    if (view.is_markdown) {
        write_markdown_findings(found, out);
    } else {
        out.write(found.empty() ? "" : "\n");
        for (const findings::Finding& finding : found) {
            write_paragraph(out, "! ", finding.message);
        }
    }
    write_functions(view, out);
    if (!comparison.moves.empty()) {
        out.write("\nOnly moved, as by inlining, and so neither a gain nor a loss\n");
    }
    for (const Move& move : first_of(comparison.moves, view.rows)) {
        const std::string text = move_text(comparison, move);
        out.print("{}\n", view.is_markdown ? "- " + markdown_text(text) : "  " + text);
    }
    write_changed_stacks(view, out);
    out.write("\n");
    write_diff_paragraph(
        view,
        fmt::format("Errors are 95% intervals of sampling. A row is listed if its change is "
                    "beyond what chance gives among so many rows{}.",
                    comparison.noise == 0
                        ? ""
                        : fmt::format(", and {:.3g}% beyond that for the machine (--noise)",
                                      comparison.noise * 100)),
        out);
}

} // namespace clrscope::reports
