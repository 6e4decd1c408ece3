#include "profile/endpoints.h"
#include "profile/request_times.h"
#include "reports/json_parts.h"
#include "reports/sections.h"
#include "reports/wording.h"
#include "support/error.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;

constexpr size_t kLongestOperation = 110;

std::string operation_line(const Analysis& analysis, IoKind kind, const Site& site) {
    return fmt::format("{}: {}", kIoKindNames[index_of(kind)],
                       short_operation_text(leaf_of(analysis.profile, site), kLongestOperation));
}

// What stands out about it, or nothing.
std::string remarks_on(const OperationSite& each) {
    std::vector<std::string> remarks;
    const auto add_count = [&](uint64_t count, std::string_view what) {
        if (count != 0) {
            remarks.push_back(fmt::format("{} {}", format_count(count), what));
        }
    };
    add_count(each.failures, "failed");
    add_count(each.unfinished, "not ended");
    add_count(each.connections, each.connections == 1 ? "new connection" : "new connections");
    for (const auto& [time, what] : {std::pair(each.queue, "waiting for a connection"),
                                     {each.dns, "DNS"},
                                     {each.connect, "connecting"},
                                     {each.tls, "TLS"},
                                     {each.reading, "reading rows"}}) {
        if (time > each.total / 10) {
            remarks.push_back(
                fmt::format("{} {}", format_share(std::min(time, each.total), each.total), what));
        }
    }
    if (each.is_synchronous()) {
        remarks.emplace_back("synchronous");
    }
    return remarks.empty() ? "" : fmt::format("  [{}]", fmt::join(remarks, ", "));
}

void write_parts(std::span<const EndpointTime> endpoints, const std::string& title, Output& out) {
    constexpr Nanos kShareShown = 200;
    std::vector<size_t> shown;
    std::vector<std::string> titles{"requests", "mean"};
    for (size_t part = 0; part < kTimePartKeys.size(); ++part) {
        if (std::ranges::any_of(endpoints, [&](const EndpointTime& each) {
                return each.parts[part] > each.duration / kShareShown;
            })) {
            shown.push_back(part);
            titles.emplace_back(kTimePartTitles[part]);
        }
    }
    titles.push_back(title);
    out.write("\n");
    TextTable table(out, std::string(titles.size() - 1, '>') + "<", titles);
    for (const EndpointTime& each : endpoints) {
        std::vector<std::string> row{format_count(each.requests.size()),
                                     format_time(each.duration / each.requests.size())};
        for (const size_t part : shown) {
            row.push_back(each.parts[part] == 0 ? "-"
                                                : format_share(each.parts[part], each.duration));
        }
        row.push_back(printable(each.name, kLongestName));
        table.add(std::move(row));
    }
    table.finish();
}

Json parts_json(const EndpointTime& time) {
    Json json;
    for (size_t part = 0; part < kTimePartKeys.size(); ++part) {
        json[std::string(kTimePartKeys[part])] =
            to_seconds(time.parts[part]) / static_cast<double>(time.requests.size());
    }
    return json;
}

std::string step_text(const Analysis& analysis, const Waterfall::Step& step) {
    constexpr std::array<std::string_view, kTimePartKeys.size()> kWhat{
        "running", "GC pause", "waiting for a lock", "waiting for a thread", "", "", "", "", "",
        "blocked", ""};
    return step.operation != nullptr && step.site
               ? operation_line(analysis, step.operation->kind, *step.site)
               : std::string(kWhat[index_of(step.part)]);
}

std::string bar_of(Span span, const Request& request, char mark) {
    constexpr Nanos kWidth = 30;
    const auto column = [&](Nanos time) {
        return std::min(kWidth - 1, elapsed(request.start, time) * kWidth /
                                        std::max<Nanos>(request.duration, 1));
    };
    std::string bar(kWidth, '.');
    const size_t first = column(span.start);
    const size_t length = std::max(column(span.end), first) - first + 1;
    return bar.replace(first, length, length, mark);
}

// A loop's steps stand in one row.
size_t like_steps(std::span<const Waterfall::Step> steps) {
    const auto end = std::ranges::find_if(steps, [&](const Waterfall::Step& each) {
        return !each.site || !steps[0].site ||
               each.site->line_alone() != steps[0].site->line_alone();
    });
    constexpr size_t kFewestInLoop = 6;
    const auto count = static_cast<size_t>(end - steps.begin());
    return count >= kFewestInLoop ? count : 1;
}

} // namespace

void write_request_times(const Analysis& analysis, size_t rows, Output& out) {
    if (const auto all = endpoint_times(analysis); !all.empty()) {
        write_parts(first_of(all, rows), "Where the time of a request goes (--waterfall)", out);
    }
}

void write_operations(const Analysis& analysis, size_t rows, Output& out) {
    const std::vector<OperationSite> all = operation_sites(analysis);
    if (all.empty()) {
        return;
    }
    out.print("\n{:>9} {:>8} {:>9} {:>9} {:>8}  Outgoing operations{}\n", "total", "count",
              "median", "longest", "/request",
              analysis.has(Section::Operations) ? "" : " (--metric io)");
    for (const OperationSite& each : first_of(all, rows)) {
        out.print("{:>9} {:>8} {:>9} {:>9} {:>8}  {}\n{:51}{}{}\n", format_time(each.total),
                  format_count(each.count), format_time(each.median), format_time(each.longest),
                  each.requests == 0 ? "" : mean_text(Unit::Count, each.per_request()),
                  operation_line(analysis, each.kind, each.site), "",
                  name_text(place_of(analysis.profile, each.site)), remarks_on(each));
    }
    if (all.size() > rows) {
        out.print("{:49}and {} (--top)\n", "", counted(all.size() - rows, "other"));
    }
}

void write_waterfall(const Analysis& analysis, size_t rows, Output& out) {
    const auto waterfall = waterfall_of_slowest(analysis);
    if (!waterfall) {
        fail("no request began and ended in this selection. Record an ASP.NET Core service under "
             "load, with --all.");
    }
    const Request& request = analysis.profile.requests[waterfall->request];
    const std::string trace = trace_text(request);
    out.print("{}: the slowest selected request began at {} and took {}{}.\n",
              printable(waterfall->time.name, kLongestName), format_time(request.start),
              format_time(request.duration), trace.empty() ? "" : " (--trace " + trace + ")");
    write_parts(std::span(&waterfall->time, 1), "", out);
    out.print("\n{:>9} {:>9}  {:30}  # is timed, ~ is sampled\n", "at", "for", "");
    std::span<const Waterfall::Step> steps = waterfall->steps;
    for (size_t written = 0; !steps.empty() && written < rows; ++written) {
        const auto like = steps.first(like_steps(steps));
        const auto& longest = *std::ranges::max_element(
            like, {}, [](const auto& each) { return each.span.length(); });
        const Span span{like.front().span.start, like.back().span.end};
        const auto count = std::ranges::count(like, longest.site, &Waterfall::Step::site);
        out.print("{:>9} {:>9}  {}  {}{}{}\n", format_time(span.start - request.start),
                  format_time(span.length()), bar_of(span, request, longest.is_sampled ? '~' : '#'),
                  count > 1 ? fmt::format("{} times ", count) : "", step_text(analysis, longest),
                  longest.site ? "  in " + name_text(place_of(analysis.profile, *longest.site))
                               : "");
        steps = steps.subspan(like.size());
    }
    if (!steps.empty()) {
        out.print("{:21}and {} (--top)\n", "", counted(steps.size(), "more step"));
    }
}

Json waterfall_json(const Analysis& analysis) {
    const auto waterfall = waterfall_of_slowest(analysis);
    if (!waterfall) {
        return {};
    }
    const Request& request = analysis.profile.requests[waterfall->request];
    const auto step_json = [&](const Waterfall::Step& step) {
        Json json{{"start_seconds", to_seconds(step.span.start - request.start)},
                  {"seconds", to_seconds(step.span.length())},
                  {"part", kTimePartKeys[index_of(step.part)]},
                  {"sampled", step.is_sampled},
                  {"text", step.operation != nullptr && step.site
                               ? leaf_of(analysis.profile, *step.site)
                               : step_text(analysis, step)},
                  {"site", step.site ? site_json(analysis, step.site->line_alone()) : Json()}};
        return json;
    };
    return {{"endpoint", waterfall->time.name},
            {"trace_id", trace_text(request)},
            {"start_seconds", to_seconds(request.start)},
            {"seconds", to_seconds(request.duration)},
            {"part_seconds", parts_json(waterfall->time)},
            {"steps", array_of(waterfall->steps, step_json)}};
}

Json operation_json(const Analysis& analysis, const OperationSite& operation) {
    Json json{{"kind", kIoKindNames[index_of(operation.kind)]},
              {"text", leaf_of(analysis.profile, operation.site)},
              {"count", operation.count},
              {"total", operation.total},
              {"per_request", operation.per_request()},
              {"function", analysis.name_of(operation.site.function)}};
    json.update(line_json(analysis, operation.site.file, operation.site.line));
    json.update({{"opens_connection", operation.role == IoRole::Open},
                 {"requests", operation.requests},
                 {"median", operation.median},
                 {"longest", operation.longest},
                 {"failed", operation.failures},
                 {"unfinished", operation.unfinished},
                 {"blocking", operation.blocking},
                 {"connections", operation.connections},
                 {"connection_wait", operation.queue},
                 {"dns", operation.dns},
                 {"connect", operation.connect},
                 {"tls", operation.tls},
                 {"reading", operation.reading}});
    return json;
}

Json endpoint_time_json(const EndpointTime& time) {
    return {{"name", time.name},
            {"requests", time.requests.size()},
            {"mean_seconds", to_seconds(time.duration) / static_cast<double>(time.requests.size())},
            {"part_seconds", parts_json(time)}};
}

void add_service_fields(const Analysis& analysis, Json& json) {
    if (analysis.has(Section::Operations)) {
        json["operations"] = array_of(operation_sites(analysis), [&](const OperationSite& each) {
            return operation_json(analysis, each);
        });
    }
    if (!json.contains("endpoints")) {
        return;
    }
    for (const EndpointTime& time : endpoint_times(analysis)) {
        for (Json& endpoint : json["endpoints"]) {
            if (endpoint["name"].get_ref<const std::string&>() == time.name) {
                endpoint.update(endpoint_time_json(time));
            }
        }
    }
}

} // namespace clrscope::reports
