#include "profile/memory_use.h"
#include "reports/sections.h"
#include "reports/wording.h"

#include <cmath>

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;

constexpr size_t kMostSeries = 5;

std::string error_column(const Analysis& analysis, const Weight& weight) {
    const auto error = analysis.error_of(weight);
    if (!error) {
        return "biased";
    }
    return *error == 0 ? "exact" : "±" + format_share(*error, weight.total);
}

std::string columns(const Analysis& analysis, const Weight& weight) {
    return fmt::format("{} {:>7} {:>14}", weight_columns(analysis, weight.total),
                       error_column(analysis, weight),
                       analysis.knows_objects()
                           ? (analysis.is_biased() ? "~" : "") +
                                 format_count(static_cast<uint64_t>(std::llround(weight.objects)))
                           : "?");
}

void write_heading(const Analysis& analysis, std::string_view heading, Output& out) {
    out.print("\n{:>16} {:>7} {:>14}  {}\n", "bytes", "error",
              fmt::format("{}s", analysis.metric().item), heading);
}

std::string site_label(const Analysis& analysis, const Site& site) {
    const std::string leaf = name_text(leaf_of(analysis.profile, site));
    std::string place = name_text(place_of(analysis.profile, site));
    if (leaf.empty()) {
        return place;
    }
    return analysis.profile.functions[site.leaf].is_label()
               ? fmt::format("{}: {}", place, leaf)
               : fmt::format("{}, through {}", place, leaf);
}

std::string sparkline(const Timeline::Series& series) {
    constexpr std::array<std::string_view, 8> kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const uint64_t most = std::max<uint64_t>(std::ranges::max(series), 1);
    std::string line;
    for (const uint64_t bytes : series) {
        line += bytes == 0 ? " " : kBars[(bytes - 1) / (most / kBars.size() + 1)];
    }
    return line;
}

void write_deaths(const Lifetimes& all, Output& out) {
    const auto row = [&](uint64_t bytes, const std::string& label) {
        if (bytes != 0) {
            out.print("{:>7} {:>8}  {}\n", format_share(bytes, all.followed), format_bytes(bytes),
                      label);
        }
    };
    out.print("\n{:>16}  What became of the objects\n", "bytes");
    for (size_t generation = 0; generation < all.died_in.size(); ++generation) {
        row(all.died_in[generation],
            fmt::format("died in {}{}", generation > kOldestGeneration ? "the heap of " : "",
                        std::string(kGenerationNames[generation]) +
                            (generation > kOldestGeneration ? " objects" : "")));
    }
    row(all.alive, "still alive");
    row(all.unjudged, "not known: no GC has examined them yet");
    if (all.died() != 0) {
        out.print("\n{:>16}  Age when a GC found them dead\n", "bytes");
    }
    for (size_t age = 0; age < all.died_by_age.size(); ++age) {
        row(all.died_by_age[age], age < Lifetimes::kAgeLimits.size()
                                      ? "up to " + format_time(Lifetimes::kAgeLimits[age])
                                      : "older");
    }
}

} // namespace

void write_sites(const Analysis& analysis, size_t rows, Output& out) {
    const auto sites = weight_by_site(analysis);
    const bool bytes = analysis.metric().unit == Unit::Bytes;
    if (bytes) {
        write_heading(analysis, "Where it was allocated", out);
    } else {
        out.print("\n{:>16} {:>7}  What triggered the GCs\n", "pause", "count");
    }
    for (const auto& [site, weight] : first_of(sites, rows)) {
        if (is_noise(analysis, weight.total)) {
            break;
        }
        out.print("{}  {}\n",
                  bytes ? columns(analysis, weight)
                        : fmt::format("{} {:>7}", weight_columns(analysis, weight.total),
                                      format_count(weight.samples)),
                  site_label(analysis, site));
    }
}

void write_types(const Analysis& analysis, size_t rows, Output& out) {
    const auto types = weight_by_type(analysis);
    write_heading(analysis, analysis.knows_objects() ? "Types, with their mean size" : "Types",
                  out);
    for (const auto& [type, weight] : first_of(types, rows)) {
        if (is_noise(analysis, weight.total)) {
            break;
        }
        const auto mean =
            static_cast<uint64_t>(std::llround(static_cast<double>(weight.total) / weight.objects));
        out.print("{}  {}{}\n", columns(analysis, weight),
                  name_text(analysis.name_of(type).substr(kTypePrefix.size())),
                  analysis.knows_objects() ? fmt::format("  ({})", format_bytes(mean)) : "");
    }
}

void write_sizes(const Analysis& analysis, Output& out) {
    write_heading(analysis, "Sizes", out);
    for (const auto& [most, weight] : weight_by_size(analysis)) {
        if (!is_noise(analysis, weight.total)) {
            out.print("{}  up to {}\n", columns(analysis, weight), counted(most, "byte"));
        }
    }
}

void write_timeline(const Analysis& analysis, size_t rows, Output& out) {
    const Timeline timeline = live_timeline(analysis, analysis.selection.metric == kNativeMetric);
    const auto peak = [](const Timeline::Series& series) { return std::ranges::max(series); };
    if (peak(timeline.total) == 0) {
        return;
    }
    const auto row = [&](const Timeline::Series& series, const std::string& label) {
        out.print("{:>8} {:>8}  {}  {}\n", format_bytes(peak(series)), format_bytes(series.back()),
                  sparkline(series), label);
    };
    const auto [start, end] = analysis.period();
    out.print("\n{:>8} {:>8}  From {} to {}\n", "most", "last", format_time(start),
              format_time(end));
    row(timeline.total, "all");
    const auto sites = ranked(timeline.by_site, peak);
    for (const auto& [site, series] : first_of(sites, std::min(rows, kMostSeries))) {
        if (peak(series) > peak(timeline.total) / 200) {
            row(series, site_label(analysis, site));
        }
    }
}

void write_lifetimes(const Analysis& analysis, size_t rows, Output& out) {
    const Lifetimes all = lifetimes(analysis);
    if (all.followed == 0) {
        return;
    }
    write_deaths(all, out);
    if (all.reached[1] == 0) {
        return;
    }
    out.print("\n{:>8} {:>8} {:>9} {:>9}  Promotion\n", "to gen1", "to gen2", "died gen2",
              "mean age");
    const auto row = [&](const Lifetimes& own, const std::string& label) {
        out.print("{:>8} {:>8} {:>9} {:>9}  {}\n", format_bytes(own.reached[1]),
                  format_bytes(own.reached[2]), format_bytes(own.died_in[2]),
                  own.died() != 0 ? format_time(own.mean_age_at_death()) : "", label);
    };
    row(all, "all");
    const auto sites =
        ranked(lifetimes_by_site(analysis), [](const Lifetimes& own) { return own.reached[1]; });
    for (const auto& [site, own] : first_of(sites, rows)) {
        if (own.reached[1] > all.reached[1] / 200) {
            row(own, site_label(analysis, site));
        }
    }
}

} // namespace clrscope::reports
