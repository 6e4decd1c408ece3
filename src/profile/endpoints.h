#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// Of a group of requests that began and ended within the selection.
struct RequestGroup {
    uint64_t count = 0;
    Nanos duration = 0;                      // of all
    std::map<std::string, Weight> by_metric; // each that is known by request
    std::map<Site, Weight> by_site;          // of the selected metric

    double each(uint64_t total) const {
        return count == 0 ? 0 : static_cast<double>(total) / static_cast<double>(count);
    }
};

struct Endpoint {
    std::string_view name;
    Weight weight; // of the selected metric, also for requests that are not timed
    Nanos median = 0;
    Nanos p99 = 0;
    RequestId slowest_one = RequestId::None;
    RequestGroup slowest; // 1%, rounded up
    RequestGroup rest;

    uint64_t count() const { return slowest.count + rest.count; }
    // Of those that were timed. Nothing if there are none.
    std::optional<double> per_request(const std::string& metric) const;
};

// The heaviest first.
std::vector<Endpoint> endpoints(const Analysis& analysis);

struct SiteDifference {
    Site site;
    double slowest = 0; // for each request
    double rest = 0;
};
// Where the slowest requests have more of the selected metric, the largest difference first.
std::vector<SiteDifference> differences(const Endpoint& endpoint);

// The selected weight under logical stacks that start with this marker.
uint64_t weight_under(const Analysis& analysis, std::string_view marker);
Following following_of(const Analysis& analysis);

// 32 and 16 hexadecimal digits, or nothing for zero.
std::string trace_text(const Request& request);
std::string span_text(uint64_t span);

} // namespace clrscope::profile
