// What changes over time: the metrics, each thread, and the collector's regions.

#include "profile/activity.h"
#include "profile/collections.h"
#include "profile/request_choice.h"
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

// From `start` to `end`, whichever range is selected.
Steps steps_of(const Recording& recording, const Selection& selection, const Request& request) {
    const Filter outer = recording.filter_of(Request(Request::Values()));
    const Span shown{request.time("start").value_or(outer.from),
                     request.time("end").value_or(outer.to)};
    return Steps::over(shown.within({0, totals_of(recording.profile(), selection).end + 1}),
                       std::max<size_t>(request.number("steps", kUsualSteps, kMostSteps), 1));
}

// What is not known by request has all the work of the selected threads.
Selection selection_for(const Profile& profile, const Filter& filter, std::string_view metric) {
    Selection selection = select_threads(profile, filter);
    selection.metric = metric;
    if (has_contexts(profile, metric)) {
        choose_requests(profile, filter, selection);
    }
    return selection;
}

Json steps_json(const Steps& steps) {
    return {{"start", to_seconds(steps.start)},
            {"step", to_seconds(steps.length)},
            {"count", steps.count}};
}

// `series` names the metrics, and "heap". Those that were not recorded are left out.
Json series_json(const Recording& recording, const Request& request) {
    const Profile& profile = recording.profile();
    const Filter filter = recording.filter_of(request);
    const Selection selection = select_threads(profile, filter);
    const Steps steps = steps_of(recording, selection, request);
    Json json = steps_json(steps);
    json["series"] = json["totals"] = Json::object();
    for (const std::string& name : split(request.text("series"), '.')) {
        if (name == "heap" && has_metric(profile, kGcMetric)) {
            json["series"][name] =
                array_of(heap_sizes(profile, selection.processes, steps),
                         [](const auto& size) { return size ? Json(*size) : Json(); });
        } else if (has_metric(profile, name)) {
            const Activity activity =
                activity_of(profile, name, selection_for(profile, filter, name), steps);
            json["series"][name] = activity.total;
            json["totals"][name] = std::reduce(activity.in_range.begin(), activity.in_range.end());
        }
    }
    return json;
}

// The busiest first, and in any case those that `chosen` names. Their values are hundredths of a
// step, and at least one if there is any.
Json threads_json(const Recording& recording, const Request& request) {
    const Profile& profile = recording.profile();
    Filter filter = recording.filter_of(request);
    const Steps steps = steps_of(recording, select_threads(profile, filter), request);
    const std::map<std::string, std::string_view> kinds{
        {"running", has_metric(profile, kCpuMetric) ? kCpuMetric : kWallMetric},
        {"locks", kLocksMetric},
        {"stalls", kStallsMetric}};
    std::map<std::string, Activity> activities;
    std::map<ThreadId, std::map<std::string, uint64_t>> sums;
    for (const auto& [kind, metric] : kinds) {
        activities[kind] =
            activity_of(profile, metric, selection_for(profile, filter, metric), steps);
        for (const auto& [thread, series] : activities[kind].by_thread) {
            sums[thread][kind] = std::reduce(series.begin(), series.end());
        }
    }
    auto order = ranked(sums, [](std::map<std::string, uint64_t> own) {
        // Many threads wait for a lock that one holds.
        return own["stalls"] + own["running"] + own["locks"] / 16;
    });
    filter.thread = request.text("chosen");
    const auto chosen = select_threads(profile, filter).threads;
    const auto is_chosen = [&](ThreadId id) { return !filter.thread.empty() && chosen[id] != 0; };
    const size_t most = request.number("limit", 30);
    size_t others = 0;
    size_t of_chosen = 0;
    std::erase_if(order, [&](const auto& row) {
        const bool is_among_chosen = is_chosen(row.first) && ++of_chosen <= most;
        return ++others > most && !is_among_chosen;
    });
    Json json = steps_json(steps);
    json["thread_count"] = sums.size();
    json["threads"] = array_of(order, [&](const auto& row) {
        const Thread& thread = profile.threads[row.first];
        Json lane{{"tid", thread.tid},
                  {"name", thread.name},
                  {"is_chosen", is_chosen(row.first)},
                  {"running_time", activities["running"].in_range[row.first]}};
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
        return series_json(*recordings.current.get(), request);
    };
    routes["recording/threads"] = [&](const Request& request) {
        return threads_json(*recordings.current.get(), request);
    };
    routes["recording/regions"] = [&](const Request& request) {
        const auto recording = recordings.current.get();
        Filter filter = recording->filter_of(request);
        filter.metric = kGcMetric;
        return regions_json(*recording->analysis(filter), request);
    };
}

} // namespace clrscope::serve
