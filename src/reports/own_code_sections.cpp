#include "profile/own_code.h"
#include "profile/start_up.h"
#include "reports/json_parts.h"
#include "reports/sections.h"
#include "reports/wording.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;
using symbols::Tier;

// "Cart.cs:12, mostly in System.String.Concat"
std::string line_text(const Analysis& analysis, const OwnFunction::Line& line) {
    const Site& site = line.site;
    const std::string place =
        site.file == FileId::None
            ? ""
            : printable(fmt::format("{}:{}", file_name_of(analysis.profile, site.file), site.line));
    return !line.callee ? place
                        : fmt::format("{}mostly in {}", place.empty() ? "" : place + ", ",
                                      function_label(analysis, *line.callee));
}

std::string main_line_text(const Analysis& analysis, const OwnFunction& function) {
    const OwnFunction::Line& first = function.lines[0];
    const std::string text = line_text(analysis, first);
    return text.empty() || first.weight >= function.weight / 4 * 3
               ? text
               : fmt::format("{} lines, the heaviest with {}: {}", function.lines.size(),
                             format_share(first.weight, analysis.total()), text);
}

} // namespace

bool write_own_code(const Analysis& analysis, size_t rows, Output& out) {
    constexpr size_t kLinesListed = 3;
    constexpr uint64_t kShareOfLine = 20;
    constexpr uint64_t kShareOfFunction = 200;
    const auto functions = rank_own_code(analysis);
    for (const OwnFunction& each : first_of(functions, rows)) {
        if (&each == functions.data()) {
            out.print("\n{:>16}  Your code, with what it calls in packages and in .NET\n", "");
        } else if (each.weight < analysis.total() / kShareOfFunction ||
                   is_noise(analysis, each.weight)) {
            break;
        }
        const bool has_several =
            each.lines.size() > 1 && each.lines[1].weight >= analysis.total() / kShareOfLine;
        const std::string only = has_several ? "" : main_line_text(analysis, each);
        out.print("{}  {}{}{}\n", weight_columns(analysis, each.weight),
                  function_label(analysis, each.function), only.empty() ? "" : "  ", only);
        for (const OwnFunction::Line& line : first_of(each.lines, has_several ? kLinesListed : 0)) {
            if (const std::string text = line_text(analysis, line);
                line.weight >= analysis.total() / kShareOfLine && !text.empty()) {
                out.print("{:>26}  {}\n", format_share(line.weight, analysis.total()), text);
            }
        }
    }
    return !functions.empty();
}

void write_tiers(const Analysis& analysis, bool always, Output& out) {
    constexpr uint64_t kWorthTelling = 20;
    auto times = time_by_tier(analysis);
    if (times.empty() || (!always && times[Tier::Unoptimised] + times[Tier::Instrumented] <
                                         analysis.total() / kWorthTelling)) {
        return;
    }
    out.write("  Managed code:");
    for (const TierName& name : kTierNames) {
        out.print("  {} {}", name.label, format_share(times[name.tier], analysis.total()));
    }
    out.write("\n");
}

void write_purposes(const Analysis& analysis, bool always, Output& out) {
    constexpr uint64_t kWorthTelling = 20;
    constexpr size_t kMostListed = 5;
    const uint64_t all = analysis.tree.running_by_category[index_of(Category::Runtime)];
    if (all == 0 || (!always && all < analysis.total() / kWorthTelling)) {
        return;
    }
    const auto times = ranked(time_by_purpose(analysis), std::identity());
    std::vector<std::string> parts;
    for (const auto& [purpose, time] : first_of(times, always ? times.size() : kMostListed)) {
        parts.push_back(fmt::format("{} {}", purpose, format_share(time, analysis.total())));
    }
    write_paragraph(
        out, "  Runtime:  ",
        fmt::format("{}{}", fmt::join(parts, ", "), parts.size() < times.size() ? ", …" : ""));
}

void write_start_up(const Analysis& analysis, Output& out) {
    const StartUp start_up(analysis);
    if (!start_up.is_large()) {
        return;
    }
    out.print("\n{}  Start-up and warm-up\n", weight_columns(analysis, start_up.total()));
    for (size_t part = 0; part < start_up.parts.size(); ++part) {
        if (start_up.parts[part] != 0) {
            out.print("{}    {}\n", weight_columns(analysis, start_up.parts[part]),
                      StartUp::kNames[part].label);
        }
    }
}

void add_own_code_fields(const Analysis& analysis, Json& json) {
    json["mine"] = array_of(rank_own_code(analysis), [&](const OwnFunction& each) {
        return Json{{"name", analysis.name_of(each.function)},
                    {"total", each.weight},
                    {"lines", array_of(each.lines, [&](const OwnFunction::Line& line) {
                         Json own = line_json(analysis, line.site.file, line.site.line);
                         own["total"] = line.weight;
                         own["mostly_in"] =
                             line.callee ? Json(analysis.name_of(*line.callee)) : Json();
                         return own;
                     })}};
    });
    if (auto times = time_by_tier(analysis); analysis.is_sampled_time() && !times.empty()) {
        for (const TierName& name : kTierNames) {
            json["code_tiers"][std::string(name.key)] = times[name.tier];
        }
    }
    if (analysis.is_sampled_time() && !analysis.prepared->only_mine) {
        json["purposes"] = time_by_purpose(analysis);
    }
    if (const StartUp start_up(analysis); start_up.total() != 0) {
        for (size_t part = 0; part < start_up.parts.size(); ++part) {
            json["start_up"][std::string(StartUp::kNames[part].key)] = start_up.parts[part];
        }
    }
}

} // namespace clrscope::reports
