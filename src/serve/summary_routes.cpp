// What a recording holds, what a selection sums up to, and the tables of each metric.

#include "base/short_text.h"
#include "profile/process_names.h"
#include "profile/request_choice.h"
#include "reports/json_parts.h"
#include "reports/wording.h"
#include "serve/recording_routes.h"
#include <cmath>

namespace clrscope::serve {
namespace {

using namespace profile;
using reports::array_of;

constexpr size_t kMostRows = 500;

// The page has a part for each of these sections, under this name.
constexpr std::array kPageSections{std::pair(Section::Sizes, "sizes"),
                                   std::pair(Section::Resident, "resident"),
                                   std::pair(Section::Collections, "collections"),
                                   std::pair(Section::Compilations, "compilations"),
                                   std::pair(Section::WaitSites, "waits"),
                                   std::pair(Section::ThreadPool, "thread_pool"),
                                   std::pair(Section::ThrowSites, "throws"),
                                   std::pair(Section::Stalls, "stalls"),
                                   std::pair(Section::Calls, "calls"),
                                   std::pair(Section::Awaits, "awaits"),
                                   std::pair(Section::Operations, "operations")};

Json metric_json(const Profile& profile, const Metric& metric) {
    Json json{{"title", metric.title.empty() ? metric.name : metric.title},
              {"unit", kUnitNames[index_of(metric.unit)]},
              {"has_contexts", has_contexts(profile, metric.name)},
              {"sections", Json::array()}};
    for (const auto& [section, name] : kPageSections) {
        if (metric.has(section)) {
            json["sections"].push_back(name);
        }
    }
    return json;
}

Json summary_json(const Analysis& analysis) {
    const auto [start, end] = analysis.period();
    return {{"metric", analysis.selection.metric},
            {"unit", kUnitNames[index_of(analysis.metric().unit)]},
            {"phrase", analysis.metric().phrase},
            {"if_empty", analysis.metric().if_empty},
            {"total", analysis.total()},
            {"samples", analysis.selection.weight.samples},
            {"lost", analysis.lost()},
            {"truncated", analysis.tree.truncated.samples},
            {"seconds", to_seconds(end - start)},
            {"is_biased", analysis.is_biased()},
            {"notes", reports::measurement_lines(analysis)},
            {"categories", array_of(reports::time_split(analysis), [](const reports::Share& share) {
                 return Json{{"key", share.key}, {"label", share.label}, {"total", share.weight}};
             })}};
}

Json endpoints_json(const Profile& profile) {
    std::set<std::string_view> names;
    std::for_each(profile.requests.begin() + 1, profile.requests.end(),
                  [&](const profile::Request& request) {
                      if (names.size() < kMostRows) {
                          names.insert(profile.texts[request.endpoint]);
                      }
                  });
    return names;
}

// The fields of `report --json` that belong to the metric. Of a long list the largest rows are
// kept.
Json details_json(const Analysis& analysis) {
    Json json{{"total", analysis.total()}, {"threads", reports::threads_json(analysis)}};
    reports::add_metric_fields(analysis, json);
    if (json.contains("endpoints")) {
        Json& waterfall = json["waterfall"] = reports::waterfall_json(analysis);
        if (!waterfall.is_null()) {
            auto& steps = waterfall["steps"].get_ref<Json::array_t&>();
            waterfall["step_count"] = steps.size();
            steps.resize(std::min(steps.size(), kMostRows));
        }
    }
    for (const auto& [list, field] : {std::pair("collections", "pause_seconds"),
                                      {"stalls", "duration_seconds"},
                                      {"resident", "seconds"},
                                      {"threads", "total"}}) {
        if (json.contains(list)) {
            std::ranges::stable_sort(
                json[list].get_ref<Json::array_t&>(), std::greater(),
                [key = field](const Json& row) { return row[key].get<double>(); });
        }
    }
    Json counts = Json::object();
    for (const auto& [name, list] : json.items()) {
        if (list.is_array()) {
            counts[name] = list.size();
            list.get_ref<Json::array_t&>().resize(std::min(list.size(), kMostRows));
        }
    }
    json["counts"] = std::move(counts);
    return json;
}

Filter compared_filter(Recordings& recordings, const Request& request) {
    Filter filter = filter_of(request);
    if (request.has("base") && request.text("base") != "self" && recordings.baseline != nullptr &&
        !have_like_contexts(recordings.current.get()->profile(), recordings.baseline->profile(),
                            filter.metric)) {
        filter.is_physical = true;
    }
    return filter;
}

} // namespace

Subject::Subject(Recordings& recordings, const Request& request)
    : recording(recordings.current.get()),
      grouped(recording->grouped(compared_filter(recordings, request), grouping_of(request))) {
    if (!request.has("base")) {
        return;
    }
    Recording* other = request.text("base") == "self" ? recording.get() : recordings.baseline.get();
    if (other == nullptr) {
        fail("there is no other recording to compare with. Name one with --baseline.");
    }
    Filter filter = filter_of(request, "base_");
    filter.metric = grouped->analysis->selection.metric;
    filter.is_physical = !grouped->analysis->selection.is_logical;
    try {
        baseline = other->grouped(filter, grouping_of(request));
    } catch (const Error& error) {
        fail("in the baseline, {}", error.what());
    }
    const auto measure = [by = request.text("scale")](const Analysis& side) {
        const auto [start, end] = side.period();
        if (by == "requests") {
            double count = 0;
            for (const auto& [name, ids] : timed_requests(side.profile, side.selection)) {
                count += static_cast<double>(std::ranges::count_if(
                    ids, [&](RequestId id) { return side.selection.takes(id); }));
            }
            return count;
        }
        return static_cast<double>(by == "time" ? end - start : (by == "share" ? side.total() : 1));
    };
    const double ratio = measure(*grouped->analysis) / measure(*baseline->analysis);
    scale = std::isfinite(ratio) && (ratio != 0 || request.text("scale") != "requests") ? ratio : 1;
}

PartComparison Subject::parts() const {
    const auto rows = std::ranges::count_if(
        grouped->functions, [](const FunctionTotals& each) { return each.total != 0; });
    return {*baseline->analysis, *grouped->analysis, static_cast<size_t>(rows), scale};
}

Json change_json(const Change& change) {
    const auto larger =
        static_cast<double>(std::max(change.net.sides[0].total, change.net.sides[1].total));
    const bool is_significant = change.verdict == Verdict::More || change.verdict == Verdict::Less;
    return {std::llround(change.net.change()), std::ceil(change.error()),
            is_significant ? change.net.change() / larger : 0,
            std::llround(change.measured.change() - change.net.change())};
}

std::string key_text(FunctionKey key) {
    return fmt::format("{:x}", (key ^ (key >> 48U)) & 0xFFFF'FFFF'FFFFU);
}

Json function_json(FunctionKey key, const Function& function, const Module& module) {
    return {{"key", key_text(key)},
            {"name", function.name},
            {"module", base_name(module.path)},
            {"kind", reports::kKindNames[index_of(function.kind)]}};
}

Json function_json(const Grouped& grouped, FunctionId id) {
    const Profile& profile = grouped.analysis->profile;
    const Function& function = profile.functions[id];
    return function_json((*grouped.side.keys)[id], function, profile.modules[function.module]);
}

bool is_found(const std::string& search, const Function& function, const Module& module) {
    return contains(to_lower(function.name), search) ||
           contains(to_lower(base_name(module.path)), search);
}

Json about_recording(Recording& recording) {
    const Profile& profile = recording.profile();
    const Selection usual = select_threads(profile, {});
    Json json{{"metrics", profile.settings.metrics},
              {"complete", profile.complete},
              {"only_stacks", profile.import.only_stacks},
              {"has_awaiters", profile.settings.has_awaiters},
              {"endpoints", profile.settings.has_requests ? endpoints_json(profile) : Json()},
              {"metric_table", Json::object()},
              {"unix_start_seconds", to_seconds(profile.settings.unix_start)},
              {"processes", Json::array()}};
    for (const std::string& name : profile.settings.metrics) {
        json["metric_table"][name] =
            metric_json(profile, metric_of(profile, name).value_or(Metric{name}));
    }
    Nanos end = 0;
    profile.processes.for_each([&](ProcessId id, const Process& process) {
        end = std::max(end, process.totals.end);
        json["processes"].push_back(
            {{"pid", process.pid},
             {"name", program_name(process.arguments)},
             {"command", command_line(process.arguments)},
             {"runtime", process.runtime},
             {"selected", std::ranges::binary_search(usual.processes, id)}});
    });
    json["duration_seconds"] = to_seconds(end);
    json["threads"] = array_of(profile.threads, [&](const Thread& thread) {
        return Json{{"pid", profile.processes[thread.process].pid},
                    {"tid", thread.tid},
                    {"name", thread.name}};
    });
    return json;
}

void add_summary_routes(Recordings& recordings, Routes& routes) {
    const auto analysis_of = [&](const Request& request) {
        return recordings.current.get()->analysis(filter_of(request));
    };
    routes["recording/summary"] = [&](const Request& request) {
        const Subject subject(recordings, request);
        Json json = summary_json(*subject.grouped->analysis);
        json["baseline"] = subject.baseline ? summary_json(*subject.baseline->analysis) : Json();
        return json;
    };
    routes["recording/findings"] = [=](const Request& request) {
        return Json{{"findings",
                     array_of(findings::find_all(*analysis_of(request)), reports::finding_json)}};
    };
    routes["recording/details"] = [=](const Request& request) {
        return details_json(*analysis_of(request));
    };
}

} // namespace clrscope::serve
