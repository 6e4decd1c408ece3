#include "reports/top_report.h"

#include "clr/keyword_names.h"
#include "clr/runtime_events.h"
#include "profile/process_names.h"
#include "profile/vitals.h"
#include "reports/json_parts.h"
#include "reports/sections.h"
#include "reports/wording.h"

#include <fmt/format.h>

#include "profile/request_times.h"
#include <cmath>

namespace clrscope::reports {
namespace {

using namespace profile;

constexpr std::string_view kHeapCounter = "System.Runtime/gc-heap-size";

const Process& process_of(const TopFrame& frame) {
    return *frame.analysis->profile.processes.begin();
}

std::vector<std::string> keyword_names(uint64_t keywords) {
    std::vector<std::string> names;
    for (size_t bit = 0; bit < clr::kKeywordNames.size(); ++bit) {
        if ((keywords >> bit & 1U) != 0 && !clr::kKeywordNames[bit].empty()) {
            names.emplace_back(clr::kKeywordNames[bit]);
        }
    }
    return names;
}

const EventSource* runtime_source(const Inventory& inventory) {
    const auto found =
        std::ranges::find(inventory.sources, clr::kRuntimeProvider, &EventSource::name);
    return found != inventory.sources.end() ? &*found : nullptr;
}

std::string keywords_text(const Inventory& inventory) {
    const EventSource* source = runtime_source(inventory);
    if (source == nullptr || !source->enabled) {
        return source == nullptr ? "not known" : "none";
    }
    return fmt::format("{} ({:#x}, level {})", fmt::join(keyword_names(source->keywords), ", "),
                       source->keywords, source->level);
}

Json keywords_json(const Inventory& inventory) {
    const EventSource* source = runtime_source(inventory);
    return source == nullptr ? Json()
                             : Json{{"mask", fmt::format("{:#x}", source->keywords)},
                                    {"level", source->level},
                                    {"names", keyword_names(source->keywords)}};
}

std::vector<std::string> other_sources_on(const Inventory& inventory) {
    std::vector<std::string> names;
    for (const EventSource& each : inventory.sources) {
        if (each.enabled && each.name != clr::kRuntimeProvider) {
            names.push_back(each.name);
        }
    }
    return names;
}

std::optional<uint64_t> heap_now(const Vitals& vitals) {
    const auto found = std::ranges::find(vitals.counters, kHeapCounter, &Vitals::Reading::name);
    return found != vitals.counters.end() ? std::optional(static_cast<uint64_t>(found->value * 1e6))
                                          : std::nullopt;
}

std::optional<uint64_t> heap_after_collection(const Vitals& vitals) {
    return vitals.last_collection != nullptr
               ? std::optional(vitals.last_collection->sum(&GenerationSizes::after))
               : std::nullopt;
}

std::vector<Vitals::Reading> shown_counters(const TopFrame& frame, const Vitals& vitals) {
    std::vector<Vitals::Reading> readings = vitals.counters;
    std::erase_if(readings, [&](const Vitals::Reading& each) {
        return std::ranges::none_of(frame.shown, [&](const std::string& source) {
            return each.name.starts_with(source + "/");
        });
    });
    return readings;
}

std::vector<FunctionId> hot_functions(const Analysis& analysis, size_t rows) {
    auto ids = rank_functions(analysis.profile, analysis.functions, &FunctionTotals::self);
    std::erase_if(ids, [&](FunctionId id) { return analysis.functions[id].self == 0; });
    ids.resize(std::min(ids.size(), rows));
    return ids;
}

std::string number_text(double value) {
    return std::abs(value) >= 100 && std::abs(value) < 1e18
               ? (value < 0 ? "-" : "") +
                     format_count(static_cast<uint64_t>(std::llround(std::abs(value))))
               : fmt::format("{:.3g}", value);
}

std::vector<std::string> vital_lines(const TopFrame& frame, const Vitals& vitals) {
    const Process& process = process_of(frame);
    const auto size = [](std::optional<uint64_t> bytes, std::string_view when) {
        return bytes ? fmt::format(", heap {} {}", format_bytes(*bytes), when) : "";
    };
    const auto rate = [&](uint64_t count) { return number_text(vitals.per_second(count)) + "/s"; };
    const auto if_any = [](uint64_t count, const std::string& text) {
        return count != 0 ? text : "";
    };
    const std::vector<std::string> others = other_sources_on(*frame.before);
    return {
        fmt::format("{} (pid {}, .NET {}) at {}, over the last {}{}",
                    program_name(process.arguments), process.pid, process.runtime,
                    format_time(frame.at), format_time(vitals.span.length()),
                    if_any(frame.lost, fmt::format("; {} lost", counted(frame.lost, "sample")))),
        fmt::format("CPU          {:.0f}% of one core", frame.cpus * 100),
        fmt::format("Memory       {} resident{}{}", format_bytes(frame.resident),
                    size(heap_now(vitals), "now"),
                    size(heap_after_collection(vitals), "after the last GC")),
        fmt::format("Allocation   {}/s",
                    format_bytes(static_cast<uint64_t>(vitals.per_second(vitals.allocated)))),
        fmt::format("GC           {}{}", counted(vitals.collections, "collection"),
                    if_any(vitals.collections,
                           fmt::format(", pausing {} of the time and up to {}",
                                       format_share(vitals.paused, vitals.span.length()),
                                       format_time(vitals.longest_pause)))),
        "Thread pool  " +
            (vitals.pool == nullptr
                 ? "not known"
                 : fmt::format("{}, {} working, {} queued", counted(vitals.pool->threads, "thread"),
                               vitals.pool->working, format_count(vitals.pool->queued))),
        fmt::format("Exceptions   {}{}", rate(vitals.exceptions),
                    if_any(vitals.exceptions, ", most often " + vitals.commonest_exception)),
        fmt::format("Contention   {}{}", rate(vitals.contentions),
                    if_any(vitals.contentions, ", " + format_time(vitals.waited) + " waited")),
        fmt::format("EventPipe    runtime events enabled before top attached: {}{}",
                    keywords_text(*frame.before),
                    if_any(others.size(), fmt::format("; also on: {}", fmt::join(others, ", ")))),
        "             enabled now: " + keywords_text(process.inventory)};
}

// The few endpoints and operations that took most time in the period.
std::vector<std::string> service_lines(const Analysis& analysis, const Vitals& vitals,
                                       size_t rows) {
    constexpr size_t kLongestInTop = 80;
    std::vector<std::string> lines;
    const auto add = [&](std::string_view title, bool is_first, uint64_t count, Nanos total,
                         const std::string& text) {
        if (is_first) {
            lines.insert(lines.end(),
                         {"", fmt::format("{:>16} {:>7}  {}", "a second", "mean", title)});
        }
        lines.push_back(fmt::format("{:>16} {:>7}  {}", number_text(vitals.per_second(count)),
                                    format_time(total / count), text));
    };
    const std::vector<EndpointTime> endpoints = endpoint_times(analysis);
    for (const EndpointTime& each : first_of(endpoints, rows)) {
        const auto* largest = std::ranges::max_element(each.parts);
        add("Requests", &each == endpoints.data(), each.requests.size(), each.duration,
            fmt::format("{}  ({} {})", printable(each.name, kLongestName),
                        format_share(*largest, each.duration),
                        kTimePartTitles[static_cast<size_t>(largest - each.parts.begin())]));
    }
    const std::vector<OperationSite> operations = operation_sites(analysis);
    for (const OperationSite& each : first_of(operations, rows)) {
        add("Outgoing operations", &each == operations.data(), each.count, each.total,
            fmt::format("{}  in {}",
                        short_operation_text(leaf_of(analysis.profile, each.site), kLongestInTop),
                        name_text(place_of(analysis.profile, each.site))));
    }
    return lines;
}

} // namespace

std::vector<std::string> top_lines(const TopFrame& frame, size_t rows, size_t height) {
    constexpr size_t kHeading = 2;
    const Analysis& analysis = *frame.analysis;
    const Vitals vitals = vitals_of(analysis);
    std::vector<std::string> lines = vital_lines(frame, vitals);
    std::ranges::transform(lines, lines.begin(),
                           [](const std::string& line) { return printable(line); });

    std::ranges::move(
        service_lines(analysis, vitals,
                      std::min(rows, elapsed(lines.size() + 3 * kHeading, height) / 4)),
        std::back_inserter(lines));
    const auto counters = shown_counters(frame, vitals);
    const auto listed =
        first_of(counters, std::min(rows, elapsed(lines.size() + 2 * kHeading, height) / 2));
    if (!listed.empty()) {
        lines.emplace_back();
        lines.push_back(
            fmt::format("{:>16}  Counters and meters{}", "value",
                        listed.size() < counters.size()
                            ? fmt::format(", {} of {} (--counters)", listed.size(), counters.size())
                            : ""));
    }
    for (const Vitals::Reading& each : listed) {
        lines.push_back(printable(fmt::format("{:>16}  {}{}", number_text(each.value), each.name,
                                              each.unit.empty() ? "" : "  (" + each.unit + ")")));
    }
    lines.emplace_back();
    lines.push_back(fmt::format("{:>16} {:>7}  Hot methods, from {}", "self", "total",
                                counted(analysis.selection.weight.samples, "sample")));
    for (const FunctionId id :
         hot_functions(analysis, std::min(rows, elapsed(lines.size(), height)))) {
        lines.push_back(fmt::format("{} {:>7}  {}",
                                    weight_columns(analysis, analysis.functions[id].self),
                                    format_share(analysis.functions[id].total, analysis.total()),
                                    function_label(analysis, id)));
    }
    lines.resize(std::min(lines.size(), height));
    return lines;
}

void write_top_json(const TopFrame& frame, size_t rows, formats::Output& out) {
    const Analysis& analysis = *frame.analysis;
    const Vitals vitals = vitals_of(analysis);
    const auto or_null = [](std::optional<uint64_t> value) {
        return value ? Json(*value) : Json();
    };
    const auto counter = [](const Vitals::Reading& each) {
        return Json{{"name", each.name}, {"unit", each.unit}, {"value", each.value}};
    };
    const auto function = [&](FunctionId id) {
        return Json{{"name", analysis.name_of(id)},
                    {"self_seconds", to_seconds(analysis.functions[id].self)},
                    {"total_seconds", to_seconds(analysis.functions[id].total)}};
    };
    const PoolState* pool = vitals.pool;
    const std::vector<EndpointTime> endpoints = endpoint_times(analysis);
    const std::vector<OperationSite> operations = operation_sites(analysis);
    const Json json{{"pid", process_of(frame).pid},
                    {"seconds", to_seconds(frame.at)},
                    {"period_seconds", to_seconds(vitals.span.length())},
                    {"lost", frame.lost},
                    {"cpus", frame.cpus},
                    {"resident", frame.resident},
                    {"heap", or_null(heap_now(vitals))},
                    {"heap_after_collection", or_null(heap_after_collection(vitals))},
                    {"allocated", vitals.allocated},
                    {"collections", vitals.collections},
                    {"pause_seconds", to_seconds(vitals.paused)},
                    {"longest_pause_seconds", to_seconds(vitals.longest_pause)},
                    {"thread_pool", pool == nullptr ? Json()
                                                    : Json{{"threads", pool->threads},
                                                           {"working", pool->working},
                                                           {"queued", pool->queued}}},
                    {"exceptions", vitals.exceptions},
                    {"contentions", vitals.contentions},
                    {"contention_seconds", to_seconds(vitals.waited)},
                    {"keywords", keywords_json(process_of(frame).inventory)},
                    {"keywords_without_top", keywords_json(*frame.before)},
                    {"sources_without_top", other_sources_on(*frame.before)},
                    {"counters", array_of(shown_counters(frame, vitals), counter)},
                    {"endpoints", array_of(first_of(endpoints, rows), endpoint_time_json)},
                    {"operations", array_of(first_of(operations, rows),
                                            [&](const OperationSite& each) {
                                                return operation_json(analysis, each);
                                            })},
                    {"functions", array_of(hot_functions(analysis, rows), function)}};
    out.print("{}\n", json.dump(-1, ' ', true, Json::error_handler_t::replace));
}

} // namespace clrscope::reports
