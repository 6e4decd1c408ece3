#include "profile/endpoints.h"

#include "profile/request_choice.h"

#include <fmt/core.h>

namespace clrscope::profile {
namespace {

using ByName = std::map<std::string_view, Endpoint>;

// Returns the group of each request that is timed.
Table<RequestId, RequestGroup*> group_requests(const Analysis& analysis, ByName& by_name) {
    const Profile& profile = analysis.profile;
    Table<RequestId, RequestGroup*> group_of(profile.requests.size());
    for (const auto& [name, ranked] : timed_requests(profile, analysis.selection)) {
        std::vector<Nanos> durations;
        for (size_t rank = 0; rank < ranked.size(); ++rank) {
            if (!analysis.selection.takes(ranked[rank])) {
                continue;
            }
            Endpoint& endpoint = by_name[name];
            RequestGroup& group =
                rank < slowest_count(ranked.size()) ? endpoint.slowest : endpoint.rest;
            endpoint.slowest_one = durations.empty() ? ranked[rank] : endpoint.slowest_one;
            durations.push_back(profile.requests[ranked[rank]].duration);
            ++group.count;
            group.duration += durations.back();
            group_of[ranked[rank]] = &group;
        }
        if (!durations.empty()) {
            by_name[name].median = durations[durations.size() / 2];
            by_name[name].p99 = durations[durations.size() / 100];
        }
    }
    return group_of;
}

void add_weights(const Analysis& analysis, const std::string& metric,
                 const Table<RequestId, RequestGroup*>& group_of, ByName& by_name) {
    const Profile& profile = analysis.profile;
    for_each_selected(profile, analysis.selection.for_metric(metric), [&](const Selected& each) {
        const RequestId request = each.context.request;
        RequestGroup* group = group_of[request];
        if (group != nullptr) {
            group->by_metric[metric] += each.weight;
        }
        if (metric != analysis.selection.metric || request == RequestId::None) {
            return;
        }
        by_name[profile.texts[profile.requests[request].endpoint]].weight += each.weight;
        if (group != nullptr) {
            const Site& site = analysis.sites.of(each.stack);
            group->by_site[profile.functions[site.leaf].is_label() ? site : site.line_alone()] +=
                each.weight;
        }
    });
}

} // namespace

std::optional<double> Endpoint::per_request(const std::string& metric) const {
    uint64_t total = 0;
    for (const RequestGroup* group : {&slowest, &rest}) {
        const auto found = group->by_metric.find(metric);
        total += found != group->by_metric.end() ? found->second.total : 0;
    }
    return count() == 0 ? std::nullopt
                        : std::optional(static_cast<double>(total) / static_cast<double>(count()));
}

std::vector<Endpoint> endpoints(const Analysis& analysis) {
    ByName by_name;
    const auto group_of = group_requests(analysis, by_name);
    for (const std::string& metric : analysis.profile.settings.metrics) {
        if (has_contexts(analysis.profile, metric)) {
            add_weights(analysis, metric, group_of, by_name);
        }
    }
    std::vector<Endpoint> all;
    for (auto& [name, endpoint] : by_name) {
        endpoint.name = name;
        all.push_back(std::move(endpoint));
    }
    std::ranges::stable_sort(all, std::greater{}, [](const Endpoint& endpoint) {
        return std::pair(endpoint.weight.total, endpoint.count());
    });
    return all;
}

std::vector<SiteDifference> differences(const Endpoint& endpoint) {
    std::vector<SiteDifference> all;
    for (const auto& [site, weight] : endpoint.slowest.by_site) {
        const auto other = endpoint.rest.by_site.find(site);
        const SiteDifference difference{
            site, endpoint.slowest.each(weight.total),
            other != endpoint.rest.by_site.end() ? endpoint.rest.each(other->second.total) : 0};
        if (difference.slowest > difference.rest) {
            all.push_back(difference);
        }
    }
    std::ranges::stable_sort(all, std::greater{},
                             [](const SiteDifference& each) { return each.slowest - each.rest; });
    return all;
}

uint64_t weight_under(const Analysis& analysis, std::string_view marker) {
    uint64_t sum = 0;
    analysis.profile.functions.for_each([&](FunctionId id, const Function& function) {
        const bool is_it = function.kind == FunctionKind::Marker && function.name == marker;
        sum += is_it && analysis.functions.has(id) ? analysis.functions[id].total : 0;
    });
    return sum;
}

Following following_of(const Analysis& analysis) {
    Following sum;
    for (const ProcessId id : analysis.selection.processes) {
        for (const auto counter : {&Following::lost_requests, &Following::lost_awaits,
                                   &Following::lost_await_time, &Following::still_suspended,
                                   &Following::lost_operations, &Following::unmarked_tests}) {
            sum.*counter += analysis.profile.processes[id].following.*counter;
        }
        std::ranges::copy(analysis.profile.processes[id].following.missed_regions,
                          std::back_inserter(sum.missed_regions));
        for (const UnrecordedClient& each : analysis.profile.processes[id].following.unrecorded) {
            if (std::ranges::count(sum.unrecorded, each) == 0) {
                sum.unrecorded.push_back(each);
            }
        }
    }
    return sum;
}

std::string trace_text(const Request& request) {
    return (request.trace_high | request.trace_low) == 0
               ? ""
               : fmt::format("{:016x}{:016x}", request.trace_high, request.trace_low);
}

std::string span_text(uint64_t span) {
    return span == 0 ? "" : fmt::format("{:016x}", span);
}

} // namespace clrscope::profile
