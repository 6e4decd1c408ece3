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

Json site_json(const profile::Analysis& analysis, const profile::Site& site);
// Names, from the root.
Json stack_json(const profile::Analysis& analysis, profile::StackId stack);

void add_metric_fields(const profile::Analysis& analysis, Json& json);
void add_waiting_fields(const profile::Analysis& analysis, Json& json);
// With its stack and every region.
Json collection_json(const profile::Analysis& analysis, const profile::Collection& collection);

} // namespace clrscope::reports
