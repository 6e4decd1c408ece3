// What a recording holds, what a selection sums up to, and the tables of each metric.

#include "base/short_text.h"
#include "profile/paired_tree.h"
#include "profile/process_names.h"
#include "profile/request_choice.h"
#include "profile/share_error.h"
#include "reports/json_parts.h"
#include "reports/wording.h"
#include "serve/recording_routes.h"

namespace clrscope::serve {
namespace {

using namespace profile;
using reports::array_of;

constexpr size_t kMostRows = 500;

// The variance of a part of the total, for each unit of that part. Null where samples are biased.
Json variance_json(const Analysis& analysis) {
    const Weight& weight = analysis.selection.weight;
    if (const uint64_t guessed = guessed_sample_weight(analysis); guessed != 0) {
        return guessed;
    }
    if (analysis.is_sampled_time() || analysis.has_only_stacks()) {
        return static_cast<double>(weight.total) /
                   static_cast<double>(std::max<uint64_t>(weight.samples, 1)) +
               variance_from_ticks(analysis);
    }
    if (analysis.metric().unit == Unit::Bytes && !analysis.error_of(weight)) {
        return {};
    }
    return weight.variance / static_cast<double>(std::max<uint64_t>(weight.total, 1));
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
            {"variance_per_unit", variance_json(analysis)},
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
    reports::add_waiting_fields(analysis, json);
    reports::add_request_fields(analysis, json);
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
        !have_like_contexts(recordings.current.get()->profile(), recordings.baseline->profile())) {
        filter.is_physical = true;
    }
    return filter;
}

} // namespace

Subject::Subject(Recordings& recordings, const Request& request)
    : recording(recordings.current.get()),
      look(recording->look(compared_filter(recordings, request), grouping_of(request))) {
    if (!request.has("base")) {
        return;
    }
    Recording* other = request.text("base") == "self" ? recording.get() : recordings.baseline.get();
    if (other == nullptr) {
        fail("there is no other recording to compare with. Name one with --baseline.");
    }
    Filter filter = filter_of(request, "base_");
    filter.metric = look->analysis->selection.metric;
    filter.is_physical = !look->analysis->selection.is_logical;
    try {
        baseline = other->look(filter, grouping_of(request));
    } catch (const Error& error) {
        fail("in the baseline, {}", error.what());
    }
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

Json function_json(const Look& look, FunctionId id) {
    const Profile& profile = look.analysis->profile;
    const Function& function = profile.functions[id];
    return function_json((*look.side.keys)[id], function, profile.modules[function.module]);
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
              {"units", Json::object()},
              {"unix_start_seconds", to_seconds(profile.settings.unix_start)},
              {"processes", Json::array()}};
    for (const auto& [name, metric] : profile.import.metrics) {
        json["units"][name] = kUnitNames[index_of(metric.unit)];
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
        Json json = summary_json(*subject.look->analysis);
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
