#include "profile/endpoints.h"
#include "profile/request_choice.h"
#include "reports/json_parts.h"
#include "reports/sections.h"
#include "reports/wording.h"

#include "profile/idle.h"

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;

constexpr size_t kEndpointsCompared = 3;
constexpr size_t kDifferencesListed = 3;
// With fewer, the slowest 1% is not one request.
constexpr uint64_t kFewestToCompare = 100;

std::string site_text(const Analysis& analysis, const Site& site) {
    const std::string leaf = leaf_of(analysis.profile, site);
    return name_text(place_of(analysis.profile, site)) +
           (leaf.empty() ? "" : ": " + name_text(leaf));
}

Weight weight_in(const RequestGroup& group, const std::string& metric) {
    const auto found = group.by_metric.find(metric);
    return found != group.by_metric.end() ? found->second : Weight{};
}

struct Awaited {
    Weight weight;
    uint64_t idle = 0; // the part of that in which a loop of the framework waited for work

    uint64_t busy() const { return weight.total - idle; }
};

// By what they keep waiting.
template <class KeyOf> auto awaited_by(const Analysis& analysis, const KeyOf& key_of) {
    Idleness idleness(analysis.profile);
    std::map<decltype(key_of(Site())), Awaited> sums;
    analysis.selection.by_stack.for_each([&](StackId stack, const Weight& weight) {
        if (weight.total != 0) {
            Awaited& sum = sums[key_of(analysis.sites.of(stack))];
            sum.weight += weight;
            sum.idle += idleness.of(stack) ? weight.total : 0;
        }
    });
    return ranked(sums,
                  [](const Awaited& each) { return std::pair(each.busy(), each.weight.total); });
}

auto awaited_kinds(const Analysis& analysis) {
    return awaited_by(analysis, [&](const Site& site) { return leaf_of(analysis.profile, site); });
}

auto awaited_sites(const Analysis& analysis) {
    return awaited_by(analysis, [](const Site& site) { return site; });
}

void write_comparison(const Analysis& analysis, const Endpoint& endpoint, Output& out) {
    const RequestGroup& slowest = endpoint.slowest;
    const RequestGroup& rest = endpoint.rest;
    const auto row = [&](Unit unit, double slow, double other, const std::string& text) {
        out.print("{:>16} {:>9}  {}\n", mean_text(unit, slow), mean_text(unit, other), text);
    };
    out.print("\n{:>16} {:>9}  {}: each of {} beside the other {} (--speed)\n", "slowest 1%",
              "rest", printable(endpoint.name, kLongestName), counted(slowest.count, "request"),
              format_count(rest.count));
    row(Unit::Nanoseconds, slowest.each(slowest.duration), rest.each(rest.duration), "duration");
    for (const std::string& name : analysis.profile.settings.metrics) {
        const Weight slow = weight_in(slowest, name);
        const Weight other = weight_in(rest, name);
        const Metric* metric = find_metric(name);
        if (metric == nullptr || slow.total + other.total == 0) {
            continue;
        }
        const bool is_sampled =
            metric->measure == Measure::SampledTime || metric->measure == Measure::SampledBytes;
        row(metric->unit, slowest.each(slow.total), rest.each(other.total),
            is_sampled ? fmt::format("{}, from {} and {}", name, format_count(slow.samples),
                                     counted(other.samples, "sample"))
                       : name);
        const auto found = name == analysis.selection.metric ? differences(endpoint)
                                                             : std::vector<SiteDifference>{};
        for (const SiteDifference& each : first_of(found, kDifferencesListed)) {
            row(metric->unit, each.slowest, each.rest, "  " + site_text(analysis, each.site));
        }
    }
    const Request& request = analysis.profile.requests[endpoint.slowest_one];
    const std::string trace = trace_text(request);
    out.print("{:28}The slowest began at {} and took {}{}.\n", "", format_time(request.start),
              format_time(request.duration), trace.empty() ? "" : " (--trace " + trace + ")");
}

Json group_json(const Analysis& analysis, const RequestGroup& group) {
    Json metrics = Json::object();
    for (const std::string& metric : analysis.profile.settings.metrics) {
        if (const Weight weight = weight_in(group, metric);
            has_contexts(analysis.profile, metric)) {
            metrics[metric] = {{"per_request", group.each(weight.total)},
                               {"samples", weight.samples}};
        }
    }
    return {{"requests", group.count},
            {"mean_seconds", group.each(group.duration) / static_cast<double>(kSecond)},
            {"metrics", std::move(metrics)}};
}

Json endpoint_json(const Analysis& analysis, const Endpoint& endpoint) {
    const auto each = endpoint.per_request(analysis.selection.metric);
    Json json{{"name", endpoint.name},
              {"total", endpoint.weight.total},
              {"samples", endpoint.weight.samples},
              {"requests", endpoint.count()},
              {"per_request", each ? Json(*each) : Json()}};
    if (endpoint.count() != 0) {
        const Request& request = analysis.profile.requests[endpoint.slowest_one];
        json["median_seconds"] = to_seconds(endpoint.median);
        json["p99_seconds"] = to_seconds(endpoint.p99);
        json["longest"] = {{"start_seconds", to_seconds(request.start)},
                           {"seconds", to_seconds(request.duration)},
                           {"trace_id", trace_text(request)}};
        json["slowest"] = group_json(analysis, endpoint.slowest);
        json["rest"] = group_json(analysis, endpoint.rest);
        json["differences"] = array_of(differences(endpoint), [&](const SiteDifference& own) {
            Json row = site_json(analysis, own.site);
            row["slowest"] = own.slowest;
            row["rest"] = own.rest;
            return row;
        });
    }
    return json;
}

bool knows_requests(const Analysis& analysis) {
    return analysis.profile.settings.has_requests &&
           has_contexts(analysis.profile, analysis.selection.metric);
}

} // namespace

void write_endpoints(const Analysis& analysis, size_t rows, bool compares, Output& out) {
    const auto all = knows_requests(analysis) ? endpoints(analysis) : std::vector<Endpoint>{};
    if (std::ranges::all_of(all,
                            [](const Endpoint& each) { return each.name == kUnreadEndpoint; })) {
        return;
    }
    out.print("\n{:>16} {:>9} {:>9} {:>9} {:>9}  Endpoints (--endpoint)\n", "total", "each",
              "requests", "median", "99%");
    uint64_t outside = analysis.total();
    for (const Endpoint& endpoint : all) {
        outside -= endpoint.weight.total;
    }
    for (const Endpoint& endpoint : first_of(all, rows)) {
        const auto each = endpoint.per_request(analysis.selection.metric);
        out.print(
            "{} {:>9} {:>9} {:>9} {:>9}  {}\n", weight_columns(analysis, endpoint.weight.total),
            each ? mean_text(analysis.metric().unit, *each) : "",
            each ? format_count(endpoint.count()) : "", each ? format_time(endpoint.median) : "",
            each ? format_time(endpoint.p99) : "", printable(endpoint.name, kLongestName));
    }
    if (all.size() > rows) {
        out.print("{:58}and {} (--top)\n", "", counted(all.size() - rows, "other endpoint"));
    }
    if (outside != 0) {
        out.print("{}{:42}outside any request\n", weight_columns(analysis, outside), "");
    }
    std::vector<const Endpoint*> compared;
    for (const Endpoint& endpoint : all) {
        if (compares && endpoint.count() >= kFewestToCompare && endpoint.slowest.count != 0 &&
            endpoint.rest.count != 0) {
            compared.push_back(&endpoint);
        }
    }
    // Those whose slowest requests stand out most.
    std::ranges::stable_sort(compared, std::greater{}, [](const Endpoint* endpoint) {
        return endpoint->slowest.each(endpoint->slowest.duration) -
               endpoint->rest.each(endpoint->rest.duration);
    });
    for (const Endpoint* endpoint : first_of(compared, kEndpointsCompared)) {
        write_comparison(analysis, *endpoint, out);
    }
}

void write_awaits(const Analysis& analysis, size_t rows, Output& out) {
    const auto write_row = [&](const Awaited& row, const std::string& text) {
        const Weight& weight = row.weight;
        out.print("{} {:>9} {:>9}  {}{}\n", weight_columns(analysis, weight.total),
                  format_count(weight.samples),
                  format_time(weight.total / std::max<uint64_t>(weight.samples, 1)), text,
                  row.idle == 0 ? ""
                                : fmt::format("  [{} idle]", format_share(row.idle, weight.total)));
    };
    out.print("\n{:>16} {:>9} {:>9}  What was awaited\n", "awaited", "awaits", "mean");
    for (const auto& [kind, row] : awaited_kinds(analysis)) {
        write_row(row, printable(kind));
    }
    out.print("\n{:>16} {:>9} {:>9}  Where it was awaited\n", "awaited", "awaits", "mean");
    const auto sites = awaited_sites(analysis);
    for (const auto& [site, row] : first_of(sites, rows)) {
        write_row(row, site_text(analysis, site));
    }
}

void add_request_fields(const Analysis& analysis, Json& json) {
    const Following following = following_of(analysis);
    if (analysis.profile.settings.has_awaiters &&
        has_contexts(analysis.profile, analysis.selection.metric) &&
        analysis.selection.is_logical) {
        json["lost_awaiter"] = weight_under(analysis, kLostAwaiterMarker);
    }
    if (knows_requests(analysis)) {
        json["lost_requests"] = following.lost_requests;
        json["endpoints"] = array_of(endpoints(analysis), [&](const Endpoint& endpoint) {
            return endpoint_json(analysis, endpoint);
        });
    }
    if (analysis.has(Section::Awaits)) {
        json["still_suspended"] = following.still_suspended;
        json["awaited"] = array_of(awaited_kinds(analysis), [](const auto& row) {
            return Json{{"kind", row.first},
                        {"total", row.second.weight.total},
                        {"count", row.second.weight.samples},
                        {"idle", row.second.idle}};
        });
        json["sites"] = array_of(awaited_sites(analysis), [&](const auto& row) {
            Json site = site_json(analysis, row.first);
            site["total"] = row.second.weight.total;
            site["count"] = row.second.weight.samples;
            site["idle"] = row.second.idle;
            return site;
        });
    }
}

} // namespace clrscope::reports
