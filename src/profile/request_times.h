#pragma once

// Where the time of requests goes. Each moment of a request counts once, so the parts add up to its
// duration.

#include "profile/analysis.h"

namespace clrscope::profile {

enum class TimePart : uint8_t {
    Cpu,
    Gc,
    Locks,
    Queue,
    Connection,
    Sql,
    Http,
    Redis,
    File,
    Blocked,
    Other
};
constexpr std::array<std::string_view, 11> kTimePartKeys{"cpu",        "gc",      "locks", "queue",
                                                         "connection", "sql",     "http",  "redis",
                                                         "file",       "blocked", "other"};
constexpr std::array<std::string_view, kTimePartKeys.size()> kTimePartTitles{
    "CPU", "GC", "locks", "queue", "conn.", "SQL", "HTTP", "Redis", "file", "blocked", "other"};

// Of the requests that began and ended within the selection.
struct EndpointTime {
    std::string_view name;
    std::vector<RequestId> requests; // the slowest first
    Nanos duration = 0;              // of them all, as are the rest
    std::array<Nanos, kTimePartKeys.size()> parts{};
    std::map<Site, Nanos> by_site = {}; // of operations and locks

    Nanos operator[](TimePart part) const { return parts[index_of(part)]; }
    Nanos at(const Site& site) const { return by_site.contains(site) ? by_site.at(site) : 0; }
};

// Whatever the selected metric is. Those that took most time first.
std::vector<EndpointTime> endpoint_times(const Analysis& analysis);

// What one request did, in the order of time.
struct Waterfall {
    struct Step {
        Span span;
        TimePart part = TimePart::Other;
        std::optional<Site> site = {};
        const Operation* operation = nullptr;
        bool is_sampled = false;
    };

    RequestId request = RequestId::None;
    EndpointTime time;
    std::vector<Step> steps;
};

// Of the slowest selected request. Nothing if none was timed.
std::optional<Waterfall> waterfall_of_slowest(const Analysis& analysis);

} // namespace clrscope::profile
