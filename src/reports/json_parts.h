#pragma once

// The fields of the JSON report that belong to one metric.

#include "profile/analysis.h"

#include <nlohmann/json.hpp>

namespace clrscope::reports {

using Json = nlohmann::ordered_json;

template <class Items, class Convert> Json array_of(const Items& items, const Convert& convert) {
    Json array = Json::array();
    for (const auto& item : items) {
        array.push_back(convert(item));
    }
    return array;
}

void add_metric_fields(const profile::Analysis& analysis, Json& json);
// With its stack and every region.
Json collection_json(const profile::Analysis& analysis, const profile::Collection& collection);

} // namespace clrscope::reports
