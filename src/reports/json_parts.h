#pragma once

// The fields of the JSON report that belong to one metric.

#include "findings/finding.h"

#include "profile/operations.h"
#include "profile/request_times.h"
#include "reports/text_table.h"
#include <nlohmann/json.hpp>

namespace clrscope::reports {

using Json = nlohmann::ordered_json;

// In the order of FunctionKind.
constexpr std::array<std::string_view, 6> kKindNames{"marker", "managed", "dynamic",
                                                     "stub",   "native",  "nameless"};

template <class Items, class Convert> Json array_of(const Items& items, const Convert& convert) {
    Json array = Json::array();
    for (const auto& item : items) {
        array.push_back(convert(item));
    }
    return array;
}

Json finding_json(const findings::Finding& finding);
Json threads_json(const profile::Analysis& analysis);
// Both fields are null without a file.
Json line_json(const profile::Analysis& analysis, profile::FileId file, uint32_t line);
Json site_json(const profile::Analysis& analysis, const profile::Site& site);
// Names, from the root.
Json stack_json(const profile::Analysis& analysis, profile::StackId stack);

// Those of the metric's sections, and of requests. The four after it add parts of that.
void add_metric_fields(const profile::Analysis& analysis, Json& json);
void add_waiting_fields(const profile::Analysis& analysis, Json& json);
void add_request_fields(const profile::Analysis& analysis, Json& json);
void add_scope_fields(const profile::Analysis& analysis, Json& json);
// The operations, and where the time of each endpoint's requests goes.
void add_service_fields(const profile::Analysis& analysis, Json& json);
Json operation_json(const profile::Analysis& analysis, const profile::OperationSite& operation);
Json endpoint_time_json(const profile::EndpointTime& time);
// Of the slowest selected request, or null.
Json waterfall_json(const profile::Analysis& analysis);
// The ranking of the user's code, the tiers and start-up.
void add_own_code_fields(const profile::Analysis& analysis, Json& json);
// With its stack and every region.
Json collection_json(const profile::Analysis& analysis, const profile::Collection& collection);

} // namespace clrscope::reports
