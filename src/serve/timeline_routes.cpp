// What changes over time: the metrics, each thread, and the collector's regions.

#include "profile/activity.h"
#include "profile/collections.h"
#include "reports/json_parts.h"
#include "serve/recording_routes.h"
#include "support/text.h"

#include <numeric>

namespace clrscope::serve {
namespace {

using namespace profile;
using reports::array_of;

constexpr size_t kUsualSteps = 400;
constexpr size_t kMostSteps = 4000;
// Of a segment's vast reservation only so much is drawn, beyond what it has ever used.
constexpr uint64_t kLargestDrawn = 32 << 20;

bool has_metric(const Profile& profile, std::string_view metric) {
    return std::ranges::count(profile.settings.metrics, metric) != 0;
}

// The filter's range is what is shown.
Steps steps_of(const Profile& profile, const Selection& selection, const Request& request) {
    return Steps::over(
        {selection.from, std::min(selection.to, totals_of(profile, selection).end + 1)},
        std::max<size_t>(request.number("steps", kUsualSteps, kMostSteps), 1));
}

Json steps_json(const Steps& steps) {
    return {{"start", to_seconds(steps.start)},
            {"step", to_seconds(steps.length)},
            {"count", steps.count}};
}

// `series` names the metrics, and "heap". Those that were not recorded are left out.
Json series_json(const Profile& profile, const Request& request) {
    const Selection selection = select_threads(profile, filter_of(request));
    const Steps steps = steps_of(profile, selection, request);
    Json series = Json::object();
    for (const std::string& name : split(request.text("series"), '.')) {
        if (name == "heap" && has_metric(profile, kGcMetric)) {
            series[name] = array_of(heap_sizes(profile, selection.processes, steps),
                                    [](const auto& size) { return size ? Json(*size) : Json(); });
        } else if (has_metric(profile, name)) {
            series[name] = activity_of(profile, name, selection.threads, steps).total;
        }
    }
    Json json = steps_json(steps);
    json["series"] = std::move(series);
    return json;
}

// The busiest first. Their values are hundredths of a step, and at least one if there is any.
Json threads_json(const Profile& profile, const Request& request) {
    const Selection selection = select_threads(profile, filter_of(request));
    const Steps steps = steps_of(profile, selection, request);
    const std::map<std::string, std::string_view> kinds{
        {"running", has_metric(profile, kCpuMetric) ? kCpuMetric : kWallMetric},
        {"locks", kLocksMetric},
        {"stalls", kStallsMetric}};
    std::map<std::string, Activity> activities;
    std::map<ThreadId, std::map<std::string, uint64_t>> sums;
    for (const auto& [kind, metric] : kinds) {
        activities[kind] = activity_of(profile, metric, selection.threads, steps);
        for (const auto& [thread, series] : activities[kind].by_thread) {
            sums[thread][kind] = std::reduce(series.begin(), series.end());
        }
    }
    auto order = ranked(sums, [](std::map<std::string, uint64_t> own) {
        // Many threads wait for a lock that one holds.
        return own["stalls"] + own["running"] + own["locks"] / 16;
    });
    order.resize(std::min(order.size(), request.number("limit", 30)));
    Json json = steps_json(steps);
    json["thread_count"] = sums.size();
    json["threads"] = array_of(order, [&](const auto& row) {
        const Thread& thread = profile.threads[row.first];
        Json lane{{"tid", thread.tid}, {"name", thread.name}, {"totals", row.second}};
        for (const auto& [kind, sum] : row.second) {
            lane[kind] = array_of(activities[kind].by_thread[row.first], [&](uint64_t weight) {
                return (weight * 100 + steps.length - 1) / steps.length;
            });
        }
        return lane;
    });
    return json;
}

// All that the process's regions ever cover, so that the map keeps its layout.
Json extents_json(const Profile& profile, ProcessId process) {
    std::map<Address, Address> ends;
    for (const Collection& each : profile.collections) {
        for (const Region& region : each.changed_regions) {
            if (profile.threads[each.thread].process == process && region.reserved != 0) {
                Address& end = ends[region.start];
                end = std::max(end, region.start + std::min(region.reserved,
                                                            std::max(region.size, kLargestDrawn)));
            }
        }
    }
    return array_of(ends, [](const auto& row) {
        return Json::array({format_address(row.first), format_address(row.second)});
    });
}

// After the selection's collection `index`, or else its last.
Json regions_json(const Analysis& analysis, const Request& request) {
    const auto collections = selected_collections(analysis);
    if (collections.empty()) {
        return {{"count", 0}};
    }
    const size_t index = std::min(request.number("index", UINT32_MAX), collections.size() - 1);
    const Collection& collection = *collections[index];
    return {{"count", collections.size()},
            {"index", index},
            {"collection", reports::collection_json(analysis, collection)},
            {"extents",
             extents_json(analysis.profile, analysis.profile.threads[collection.thread].process)}};
}

} // namespace

void add_timeline_routes(Recordings& recordings, Routes& routes) {
    routes["recording/series"] = [&](const Request& request) {
        return series_json(recordings.current.get()->profile(), request);
    };
    routes["recording/threads"] = [&](const Request& request) {
        return threads_json(recordings.current.get()->profile(), request);
    };
    routes["recording/regions"] = [&](const Request& request) {
        Filter filter = filter_of(request);
        filter.metric = kGcMetric;
        return regions_json(*recordings.current.get()->analysis(filter), request);
    };
}

} // namespace clrscope::serve
