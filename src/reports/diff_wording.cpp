#include "reports/diff_wording.h"

#include "reports/markdown.h"
#include "reports/wording.h"

#include <cmath>

namespace clrscope::reports {
namespace {

using namespace profile;

void add_of_side(const Analysis& side, std::string_view which,
                 std::vector<findings::Finding>& out) {
    for (findings::Finding& finding : findings::find_all(side)) {
        const bool is_said = std::ranges::any_of(out, [&](const findings::Finding& other) {
            return other.message.ends_with(finding.message);
        });
        if (finding.is_about_measurement && !is_said) {
            finding.message = fmt::format("In the {} profile: {}", which, finding.message);
            out.push_back(std::move(finding));
        }
    }
    if (const uint64_t guessed = guessed_sample_weight(side); guessed != 0) {
        out.push_back(
            {"guessed-error",
             fmt::format("The {} file does not say how many samples it has. Its errors take "
                         "one to weigh {}, from its lightest stacks.",
                         which, format_amount(side.metric().unit, guessed))});
    }
}

} // namespace

std::string change_text(const Comparison& comparison, double change) {
    return (change < 0 ? "-" : "+") +
           format_amount(comparison.after.metric().unit, static_cast<uint64_t>(std::abs(change)));
}

std::string move_text(const Comparison& comparison, const Move& move) {
    return fmt::format("{} of {} moved {} its caller {}{}",
                       format_amount(comparison.after.metric().unit, move.weight),
                       name_text(comparison.name_of(move.edge.second)),
                       move.is_into_caller ? "into" : "out of",
                       name_text(comparison.name_of(move.edge.first)),
                       move.is_known_inlined ? ", where it is inlined" : "");
}

std::vector<findings::Finding> comparison_findings(const DiffView& view) {
    const Comparison& comparison = *view.comparison;
    const Analysis& before = comparison.before;
    const Analysis& after = comparison.after;
    std::vector<findings::Finding> found;
    if (!comparison.requests && differ_in_duration(before, after)) {
        found.push_back(
            {"different-durations",
             fmt::format("The old profile covers {} and the new one {}. Unless both hold "
                         "the same work, cut them to one length with --to.",
                         format_time(before.process_time()), format_time(after.process_time()))});
    }
    if (before.profile.import.format != after.profile.import.format) {
        found.push_back({"different-tools", "The two files are of different formats. If different "
                                            "tools measured them, part of any change is theirs."});
    }
    const double unseen =
        comparison.total.error() + comparison.noise * static_cast<double>(comparison.old_total());
    if (view.gate && comparison.old_total() != 0 &&
        unseen > *view.gate * static_cast<double>(comparison.old_total())) {
        found.push_back(
            {"coarse-gate",
             fmt::format("A growth of the total below about {} cannot be told from noise "
                         "here, and would pass. {}",
                         format_share(static_cast<uint64_t>(unseen), comparison.old_total()),
                         comparison.requests && comparison.requests->load_ratio > 1.2
                             ? "The two were under unequal load, which widens that margin. Record "
                               "both under the same."
                             : "Record for longer, or lower --noise.")});
    }
    add_of_side(before, "old", found);
    add_of_side(after, "new", found);
    return found;
}

void write_diff_paragraph(const DiffView& view, const std::string& text, formats::Output& out) {
    view.is_markdown ? out.print("{}\n", markdown_text(text)) : write_paragraph(out, "", text);
}

void write_diff_table(const DiffView& view, const Cells& cells, formats::Output& out) {
    (view.is_markdown ? write_markdown_table : write_text_table)(cells, out);
}

std::string gate_failure(const DiffView& view) {
    const Comparison& comparison = *view.comparison;
    if (view.gate && comparison.requests) {
        if (std::string failure =
                request_gate_failure(comparison, *comparison.requests, *view.gate);
            !failure.empty()) {
            return failure;
        }
    }
    const auto grown = view.gate ? comparison.growth_over(*view.gate) : std::nullopt;
    if (!grown || !view.gate) {
        return "";
    }
    const double change = (*grown != nullptr ? (*grown)->self : comparison.total).net.change();
    return fmt::format("{} grew by {}, which is more than {:g}% of the old total of {}",
                       *grown != nullptr ? name_text(comparison.name_of((*grown)->name))
                                         : "the total",
                       change_text(comparison, change).substr(1), *view.gate * 100,
                       format_amount(comparison.after.metric().unit, comparison.old_total()));
}

} // namespace clrscope::reports
