// What a recording holds, and what a selection sums up to.

#include "profile/own_code.h"
#include "profile/process_names.h"
#include "profile/scopes.h"
#include "reports/json_parts.h"
#include "reports/wording.h"
#include "serve/recording_routes.h"

namespace clrscope::serve {
namespace {

using namespace profile;
using reports::array_of;

constexpr size_t kMostNamesOffered = 1000;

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
              {"has_scopes", has_scopes(profile, metric.name)},
              {"has_blocked_time", metric.has_blocked_time},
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
                      if (names.size() < kMostNamesOffered) {
                          names.insert(profile.texts[request.endpoint]);
                      }
                  });
    return names;
}

Json scope_names_json(const Profile& profile) {
    const ScopeNames known(profile);
    const auto offered = [](const std::set<std::string>& all, const std::string& prefix) {
        return array_of(all | std::views::take(kMostNamesOffered),
                        [&](const std::string& name) { return prefix + name; });
    };
    Json labels = Json::array();
    for (const auto& [name, values] : known.labels) {
        std::ranges::copy(offered(values, name + "="), std::back_inserter(labels));
    }
    return {{"test", offered(known.tests, "")},
            {"region", offered(known.regions, "")},
            {"label", labels}};
}

Json scopes_json(const Analysis& analysis) {
    Json json = Json::object();
    reports::add_scope_fields(analysis, json);
    return json;
}

// Each with the name of its function.
Json transforms_json(const Recordings& recordings, const Subject& subject) {
    return array_of(subject.grouping.transforms, [&](const Transform& each) {
        std::string name;
        for (const Recording* own : {recordings.baseline.get(), subject.recording.get()}) {
            if (own != nullptr) {
                own->groups().keys.for_each([&](FunctionId id, FunctionKey key) {
                    name = key == each.key ? own->profile().functions[id].name : name;
                });
            }
        }
        return Json{{"kind", kTransformNames[each.kind]}, {"name", name}};
    });
}

Json own_code_json(const Analysis& analysis) {
    return array_of(rank_own_code(analysis), [&](const OwnFunction& each) {
        const OwnFunction::Line& line = each.lines[0];
        return Json{{"total", each.weight},
                    {"site", reports::site_json(analysis, line.site)},
                    {"line_total", line.weight},
                    {"mostly_in", line.callee ? Json(analysis.name_of(*line.callee)) : Json()}};
    });
}

// For an editor. A file that is not the compiled one has a problem in place of lines.
Json lines_json(const Analysis& analysis, symbols::SourceFinder& sources) {
    const Profile& profile = analysis.profile;
    struct File {
        ModuleId module{};
        std::map<uint32_t, uint64_t> weights;
    };
    std::map<FileId, File> files;
    for (const OwnFunction& function : rank_own_code(analysis)) {
        for (const OwnFunction::Line& line : function.lines) {
            File& file = files[line.site.file];
            file.module = profile.functions[function.function].module;
            file.weights[line.site.line] += line.weight;
        }
    }
    files.erase(FileId::None);
    const auto file_json = [&](const auto& entry) {
        const symbols::SourceFile& file = profile.files[entry.first];
        const symbols::SourceText& source =
            sources.find(file, profile.modules[entry.second.module]);
        Json lines = Json::array();
        for (const auto& [line, weight] : entry.second.weights) {
            if (line - 1 < source.lines.size()) {
                lines.push_back(
                    {{"line", line}, {"total", weight}, {"text", source.lines[line - 1]}});
            }
        }
        return Json{{"path", file.path},
                    {"found", source.path},
                    {"problem", source.problem},
                    {"lines", lines}};
    };
    return {{"title", analysis.metric().title},
            {"unit", kUnitNames[index_of(analysis.metric().unit)]},
            {"total", analysis.total()},
            {"files", array_of(files, file_json)}};
}

Json findings_json(const Analysis& analysis) {
    return {{"findings", array_of(findings::find_all(analysis), reports::finding_json)}};
}

} // namespace

Json about_recording(const Recordings& recordings) {
    const auto recording = recordings.current.get();
    const Profile& profile = recording->profile();
    const Selection usual = select_threads(profile, {});
    Json json{
        {"metrics", profile.settings.metrics},
        {"complete", profile.complete},
        {"only_stacks", profile.import.only_stacks},
        {"has_awaiters", profile.settings.has_awaiters},
        {"endpoints", profile.settings.has_requests ? endpoints_json(profile) : Json()},
        {"scopes", scope_names_json(profile)},
        {"metric_table", Json::object()},
        {"unix_start_seconds", to_seconds(profile.settings.unix_start)},
        {"baseline", recordings.baseline == nullptr
                         ? Json()
                         : Json{{"name", recordings.baseline_name},
                                {"metrics", recordings.baseline->profile().settings.metrics}}},
        {"processes", Json::array()}};
    for (size_t index = 0; index < kBlockerKeys.size(); ++index) {
        json["blocker_names"][std::string(kBlockerKeys[index])] = kBlockerNames[index];
    }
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
    routes["recording/summary"] = [&](const Request& request) {
        const Subject subject(recordings, request);
        Json json = summary_json(*subject.selected);
        json["in_stacks"] = subject.grouped->total();
        json["transforms"] = transforms_json(recordings, subject);
        json["baseline"] = subject.baseline ? summary_json(*subject.old_selected) : Json();
        if (subject.baseline) {
            json["baseline"].update({{"in_stacks", subject.baseline->total()},
                                     {"is_by_request", subject.requests != nullptr},
                                     {"warnings", baseline_warnings(subject)}});
        }
        return json;
    };
    routes["recording/findings"] = [&](const Request& request) {
        const auto recording = recordings.current.get();
        return *recording->remembered("findings", recording->filter_of(request), findings_json);
    };
    routes["recording/lines"] = [&](const Request& request) {
        const auto recording = recordings.current.get();
        return lines_json(*recording->analysis(recording->filter_of(request)), *recordings.sources);
    };
    routes["recording/scopes"] = [&](const Request& request) {
        const auto recording = recordings.current.get();
        const auto all =
            recording->remembered("scopes", recording->filter_of(request), scopes_json);
        Json json;
        for (const char* name : {"tests", "regions", "labels"}) {
            json[name] = table_json(request, {name, "-total", 10}, all->value(name, Json::array()));
        }
        return json;
    };
    routes["recording/mine"] = [&](const Request& request) {
        const auto recording = recordings.current.get();
        return table_json(
            request, {"mine", "-total", 10},
            *recording->remembered("mine", recording->filter_of(request), own_code_json));
    };
}

void add_recording_routes(Recordings& recordings, Routes& routes) {
    for (const auto add : {add_summary_routes, add_detail_routes, add_comparison_routes,
                           add_tree_routes, add_function_routes, add_timeline_routes}) {
        add(recordings, routes);
    }
}

} // namespace clrscope::serve
