#include "base/short_text.h"
#include "reports/text_report.h"
#include "reports/wording.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;
using Lines = std::map<uint32_t, LineWeight>;

constexpr uint32_t kContextLines = 2;
constexpr size_t kLongestSourceLine = 140;

void write_neighbours(const Analysis& analysis, const std::vector<Neighbour>& neighbours,
                      std::string_view heading, size_t rows, Output& out) {
    if (neighbours.empty()) {
        return;
    }
    out.print("\n{:>16}  {}\n", "total", heading);
    for (const Neighbour& item : first_of(neighbours, rows)) {
        out.print("{}  {}{}{}\n", weight_columns(analysis, item.weight),
                  function_label(analysis, item.function), item.inlined ? "  [inlined]" : "",
                  item.is_indirect ? "  [through inlined or tail calls]" : "");
    }
    if (neighbours.size() > rows) {
        out.print("{:18}… {} more (--top)\n", "", neighbours.size() - rows);
    }
}

void write_inlining(const Analysis& analysis, const FunctionDetail& detail, size_t rows,
                    Output& out) {
    if (!detail.inlined_into.empty()) {
        out.print("\n{:>16}  Inlined without a frame into these; its time there is part of their "
                  "self time\n",
                  "their self");
    }
    for (const InlinedHere& item : detail.inlined_into) {
        out.print("{}  {}{}\n", weight_columns(analysis, analysis.functions[item.function].self),
                  function_label(analysis, item.function), item.certain ? "" : "  [probably]");
    }
    const auto& here = analysis.functions[detail.function].inlined_here;
    out.write(here.empty() ? ""
                           : "\nInlined here, with no frame of their own; their time is part of "
                             "this function's self time\n");
    for (const InlinedHere& item : first_of(here, rows)) {
        out.print("  {}{}\n", function_label(analysis, item.function),
                  item.certain ? "" : "  [probably]");
    }
    if (here.size() > rows) {
        out.print("  … {} more (--top)\n", here.size() - rows);
    }
}

void write_overloads(const Profile& profile, const Function& function, Output& out) {
    std::set<std::string> all;
    for (const Function& each : profile.functions) {
        if (each.name == function.name && !each.parameters.empty()) {
            all.insert(printable(each.parameters));
        }
    }
    if (all.size() > 1) {
        write_paragraph(out, "",
                        fmt::format("These overloads are taken together: {}. Add the parameters to "
                                    "the name for one of them.",
                                    fmt::join(all, ", ")));
    }
}

std::string display_line(const std::string& line) {
    std::string spaced;
    for (const char letter : line) {
        spaced.append(letter == '\t' ? 4 : 1, letter == '\t' ? ' ' : letter);
    }
    return printable(spaced, kLongestSourceLine);
}

void write_source(const Analysis& analysis, const SourceFile& file, const Lines& lines,
                  const symbols::SourceText& source, Output& out) {
    out.print("\n{:>7} {:>7}  {}\n", "self", "total", printable(file.path));
    if (source.lines.empty()) {
        write_paragraph(out, std::string(17, ' '), "No text, as " + source.problem + ".");
    }
    Lines shown = lines;
    for (const auto& [number, weight] : lines) {
        const size_t last = std::min(size_t{number} + kContextLines, source.lines.size());
        for (uint32_t near = std::max(number, kContextLines + 1) - kContextLines; near <= last;
             ++near) {
            shown.try_emplace(near);
        }
    }
    const auto share = [&](uint64_t weight) {
        return weight == 0 ? "" : format_share(weight, analysis.total());
    };
    uint32_t previous = 0;
    for (const auto& [number, weight] : shown) {
        if (previous != 0 && number != previous + 1 && !source.lines.empty()) {
            out.print("{:>22}\n", "…");
        }
        previous = number;
        out.print("{:>7} {:>7}  {:>5}  {}\n", share(weight.self), share(weight.total), number,
                  number - 1 < source.lines.size() ? display_line(source.lines[number - 1]) : "");
    }
}

} // namespace

void write_function_report(const Analysis& analysis, const FunctionDetail& detail,
                           const ReportView& view, symbols::SourceFinder& sources, Output& out) {
    const FunctionTotals& totals = analysis.functions[detail.function];
    const Function& function = analysis.profile.functions[detail.function];
    const std::string module = printable(base_name(analysis.profile.modules[function.module].path));
    out.print("{}\n\n{}{}\n", printable(title(analysis)), printable(function.name),
              module.empty() ? "" : "  (" + module + ")");
    write_overloads(analysis.profile, function, out);
    if (totals.total == 0) {
        out.write("It has no frames of its own, which does not make it free.\n");
    } else {
        out.print("{}  total\n{}  self\n", weight_columns(analysis, totals.total),
                  weight_columns(analysis, totals.self));
    }
    write_neighbours(analysis, detail.callers, "Callers", view.rows, out);
    write_neighbours(analysis, detail.callees, "Callees", view.rows, out);
    write_inlining(analysis, detail, view.rows, out);

    std::map<FileId, Lines> files;
    for (const auto& [place, weight] : detail.lines) {
        files[place.first][place.second] = weight;
    }
    for (const auto& [file, lines] : files) {
        const SourceFile& own = analysis.profile.files[file];
        write_source(analysis, own, lines,
                     sources.find(own, analysis.profile.modules[function.module]), out);
    }
    if (files.empty() && totals.total != 0 && function.kind == FunctionKind::Managed &&
        !analysis.is_of_calls()) {
        out.print("\nNo source lines: they need the portable PDB of {}. Give its folder with "
                  "--symbols DIR.\n",
                  module);
    }
    if (function.kind == FunctionKind::Managed && totals.self != 0 && analysis.is_sampled_time() &&
        !analysis.profile.code.empty()) {
        out.print("\nNext:\n  {} --asm\n", printable(view.command));
    }
}

} // namespace clrscope::reports
