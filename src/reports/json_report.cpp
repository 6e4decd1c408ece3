#include "reports/json_report.h"

#include "base/short_text.h"
#include "findings/finding.h"
#include "profile/process_names.h"
#include "profile/share_error.h"
#include "reports/json_parts.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace profile;

Json inlined_json(const Analysis& analysis, const std::vector<InlinedHere>& items) {
    return array_of(items, [&](const InlinedHere& item) {
        return Json{{"name", analysis.name_of(item.function)}, {"certain", item.certain}};
    });
}

Json function_json(const Analysis& analysis, FunctionId id) {
    const Function& function = analysis.profile.functions[id];
    const FunctionTotals& totals = analysis.functions[id];
    return {{"name", function.name},
            {"module", base_name(analysis.profile.modules[function.module].path)},
            {"kind", kKindNames[index_of(function.kind)]},
            {"self", totals.self},
            {"total", totals.total},
            {"inlined", totals.inlined},
            {"inlined_here", inlined_json(analysis, totals.inlined_here)}};
}

Json detail_json(const Analysis& analysis, const FunctionDetail& detail) {
    const auto neighbour = [&](const Neighbour& item) {
        return Json{{"name", analysis.name_of(item.function)},
                    {"inlined", item.inlined},
                    {"indirect", item.is_indirect},
                    {"total", item.weight}};
    };
    Json json = function_json(analysis, detail.function);
    json["callers"] = array_of(detail.callers, neighbour);
    json["callees"] = array_of(detail.callees, neighbour);
    json["inlined_into"] = inlined_json(analysis, detail.inlined_into);
    json["lines"] = array_of(detail.lines, [&](const auto& item) {
        return Json{{"file", analysis.profile.files[item.first.first].path},
                    {"line", item.first.second},
                    {"self", item.second.self},
                    {"total", item.second.total}};
    });
    return json;
}

Json processes_json(const Analysis& analysis) {
    Table<ProcessId, uint64_t> weights(analysis.profile.processes.size());
    analysis.profile.threads.for_each([&](ThreadId id, const Thread& thread) {
        weights[thread.process] += analysis.selection.by_thread[id].total;
    });
    Json array = Json::array();
    analysis.profile.processes.for_each([&](ProcessId id, const Process& process) {
        array.push_back({{"pid", process.pid},
                         {"name", program_name(process.arguments)},
                         {"command", command_line(process.arguments)},
                         {"runtime", process.runtime},
                         {"labels", process.labels},
                         {"selected", std::ranges::binary_search(analysis.selection.processes, id)},
                         {"total", weights[id]},
                         {"source", process.cpu_source},
                         {"cpu_before_start_seconds", to_seconds(process.cpu_before_start)}});
    });
    return array;
}

Json recording_json(const Analysis& analysis) {
    const ProcessTotals& totals = analysis.totals;
    const auto unsampled = analysis.unsampled_cpu();
    // It is unknown for a recorder that was killed, or that watches many processes.
    const Nanos recorder_cpu = analysis.profile.recorder_cpu;
    Json json{{"format", analysis.profile.import ? analysis.profile.import.format : "clrscope"},
              {"complete", analysis.profile.complete},
              {"metrics", analysis.profile.settings.metrics},
              {"unix_start_seconds", to_seconds(analysis.profile.settings.unix_start)},
              {"duration_seconds", to_seconds(totals.end)},
              {"requested_rate", analysis.profile.settings.rate},
              {"kernel_cpu_seconds", to_seconds(totals.kernel_cpu)},
              {"unsampled_cpu_seconds", unsampled ? Json(to_seconds(*unsampled)) : Json()},
              {"lost_cpu_seconds", to_seconds(totals.lost_cpu)},
              {"agent_cpu_seconds", to_seconds(totals.agent_cpu)},
              {"recorder_cpu_seconds", recorder_cpu != 0 ? Json(to_seconds(recorder_cpu)) : Json()},
              {"limit_periods", totals.limit_periods},
              {"throttled_periods", totals.throttled_periods},
              {"throttled_seconds", to_seconds(totals.throttled_time)}};
    // Another tool's file has none of the recorder's counters.
    for (const auto& [name, value] : json.items()) {
        value = analysis.profile.import && value.is_number() && value == 0 ? Json() : value;
    }
    return json;
}

} // namespace

Json report_json(const Analysis& analysis, const std::optional<FunctionDetail>& detail,
                 const Collection* collection) {
    const auto error = share_error(analysis);
    Json json{{"metric", analysis.selection.metric},
              {"unit", kUnitNames[index_of(analysis.metric().unit)]},
              {"total", analysis.total()},
              {"samples", analysis.selection.weight.samples},
              {"lost", analysis.lost()},
              {"truncated", analysis.tree.truncated.samples},
              {"rate", analysis.is_sampled_time() ? Json(analysis.real_rate()) : Json()},
              {"share_error", error ? Json(error->total()) : Json()},
              {"biased", analysis.is_biased()},
              {"recording", recording_json(analysis)}};
    for (const Share& share : time_split(analysis)) {
        json["categories"][std::string(share.key)] = share.weight;
    }
    json["findings"] = array_of(findings::find_all(analysis), finding_json);
    json["processes"] = processes_json(analysis);
    json["threads"] = threads_json(analysis);
    json["hot_path"] = array_of(hot_path(analysis.tree), [&](NodeId id) {
        const Node& node = analysis.tree.nodes[id];
        return Json{{"name", analysis.name_of(node.function)},
                    {"inlined", node.inlined},
                    {"total", node.total}};
    });
    json["functions"] =
        array_of(rank_functions(analysis.profile, analysis.functions, &FunctionTotals::self),
                 [&](FunctionId id) { return function_json(analysis, id); });
    add_own_code_fields(analysis, json);
    add_metric_fields(analysis, json);
    if (collection != nullptr) {
        json["collection"] = collection_json(analysis, *collection);
    }
    if (detail) {
        json["function"] = detail_json(analysis, *detail);
    }
    return json;
}

void write_json(const Json& value, formats::Output& out) {
    out.write(value.dump(2, ' ', true, Json::error_handler_t::replace));
    out.write("\n");
}

} // namespace clrscope::reports
