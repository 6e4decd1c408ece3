// The tables of each metric, and those about requests. Their rows are those of `report --json`.

#include "profile/endpoints.h"
#include "profile/request_choice.h"
#include "reports/json_parts.h"
#include "serve/recording_routes.h"

namespace clrscope::serve {
namespace {

using namespace profile;
using reports::array_of;

Json fields_json(const Analysis& analysis) {
    Json json{{"total", analysis.total()}, {"threads", reports::threads_json(analysis)}};
    reports::add_metric_fields(analysis, json);
    return json;
}

Json operations_json(const Analysis& analysis) {
    return array_of(operation_sites(analysis), [&](const OperationSite& each) {
        return reports::operation_json(analysis, each);
    });
}

// The newest account of each process.
Json last_residents(const Json& accounts) {
    std::map<uint64_t, Json> by_process;
    for (const Json& account : accounts) {
        by_process[account["pid"].get<uint64_t>()] = account;
    }
    return array_of(by_process, [](const auto& entry) { return entry.second; });
}

Json details_json(const Json& fields, const Request& request) {
    Json json = with_tables(request, fields,
                            {{"sites", "", 15},
                             {"types", "-total", 15},
                             {"blocked_sites", "", 15},
                             {"collections", "-pause_seconds", 100},
                             {"watched"},
                             {"stalls", "-duration_seconds", 100},
                             {"methods", "", 25},
                             {"operations", "-total"},
                             {"awaited"},
                             {"threads", "-total", 20}});
    for (const char* name : {"timeline", "lifetimes"}) {
        if (json.contains(name)) {
            json[name].erase("sites");
        }
    }
    json["sizes"] = fields.value("sizes", Json::array());
    json["resident"] = last_residents(fields.value("resident", Json::array()));
    json["thread_pools"] =
        array_of(fields.value("thread_pools", Json::array()), [&](const Json& pool) {
            return with_tables(request, pool, {{"blocked", "-seconds", 10}});
        });
    return json;
}

Json request_table(const Analysis& analysis, const Request& request) {
    const Profile& profile = analysis.profile;
    const std::vector<RequestId> ids = selected_requests(analysis);
    const auto start = [&](size_t row) { return to_seconds(profile.requests[ids[row]].start); };
    const auto length = [&](size_t row) { return to_seconds(profile.requests[ids[row]].duration); };
    const auto trace = [&](size_t row) { return trace_text(profile.requests[ids[row]]); };
    const auto name = [&](size_t row) {
        return profile.texts[profile.requests[ids[row]].endpoint];
    };
    const auto row_json = [&](size_t row) {
        return Json{{"id", index_of(ids[row])},
                    {"start_seconds", start(row)},
                    {"seconds", length(row)},
                    {"endpoint", name(row)},
                    {"trace_id", trace(row)}};
    };
    return table_json(request, {"requests", "-seconds", 10},
                      {ids.size(),
                       row_json,
                       {{"start_seconds", start}, {"seconds", length}},
                       {{"endpoint", name}, {"trace_id", trace}}});
}

Json endpoints_json(const Json& fields, const Request& request) {
    Json rows = fields.value("endpoints", Json::array());
    Json timed = Json::array();
    for (Json& row : rows) {
        for (const char* name : {"slowest", "rest", "differences"}) {
            row.erase(name);
        }
        if (row.contains("part_seconds")) {
            timed.push_back({{"name", row["name"]},
                             {"mean_seconds", row["mean_seconds"]},
                             {"part_seconds", row["part_seconds"]}});
        }
    }
    return {{"endpoints", table_json(request, {"endpoints", "-total"}, rows)},
            {"times", table_json(request, {"times", "-mean_seconds"}, timed)}};
}

} // namespace

void add_detail_routes(Recordings& recordings, Routes& routes) {
    using Answer = Json (*)(Recording&, const Filter&, const Request&);
    const auto add = [&](const std::string& name, Answer answer) {
        routes["recording/" + name] = [&recordings, answer](const Request& request) {
            const auto recording = recordings.current.get();
            return answer(*recording, recording->filter_of(request), request);
        };
    };
    add("details", [](Recording& recording, const Filter& filter, const Request& request) {
        return details_json(*recording.remembered("fields", filter, fields_json), request);
    });
    add("endpoints", [](Recording& recording, const Filter& filter, const Request& request) {
        return endpoints_json(*recording.remembered("fields", filter, fields_json), request);
    });
    // Of the heaviest that is selected.
    add("endpoint", [](Recording& recording, const Filter& filter, const Request& request) {
        const Json all =
            recording.remembered("fields", filter, fields_json)->value("endpoints", Json::array());
        return Json{
            {"endpoint",
             all.empty() ? Json() : with_tables(request, all[0], {{"differences", "", 10}})},
            {"endpoint_count", all.size()},
            {"operations", table_json(request, {"operations", "-total", 10},
                                      *recording.remembered("io", filter, operations_json))}};
    });
    add("requests", [](Recording& recording, const Filter& filter, const Request& request) {
        return request_table(*recording.analysis(filter), request);
    });
    add("waterfall", [](Recording& recording, const Filter& filter, const Request& request) {
        const auto whole = recording.remembered("waterfall", filter, reports::waterfall_json);
        return Json{{"request", whole->is_null()
                                    ? Json()
                                    : with_tables(request, *whole, {{"steps", "", 100}})}};
    });
}

} // namespace clrscope::serve
