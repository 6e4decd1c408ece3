#include "profile/request_choice.h"

#include "profile/endpoints.h"
#include "support/error.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::profile {
namespace {

void keep_by_speed(const Profile& profile, Filter::Speed speed, Selection& selection) {
    Table<RequestId, uint8_t> kept(profile.requests.size());
    for (const auto& [name, ranked] : timed_requests(profile, selection)) {
        for (size_t rank = 0; rank < ranked.size(); ++rank) {
            const bool is_slow = rank < slowest_count(ranked.size());
            kept[ranked[rank]] =
                is_slow == (speed == Filter::Speed::Slowest) ? selection.requests[ranked[rank]] : 0;
        }
    }
    selection.requests = std::move(kept);
}

uint64_t span_in(const std::string& text) {
    constexpr size_t kDigits = 16;
    const bool is_id = text.size() == kDigits &&
                       text.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos;
    if (!is_id && !text.empty()) {
        fail("'{}' is no span id, which has 16 hexadecimal digits.", text);
    }
    return is_id ? std::stoull(text, nullptr, 16) : 0;
}

} // namespace

std::map<std::string_view, std::vector<RequestId>> timed_requests(const Profile& profile,
                                                                  const Selection& selection) {
    std::map<std::string_view, std::vector<RequestId>> by_endpoint;
    profile.requests.for_each([&](RequestId id, const Request& request) {
        if (request.is_timed && request.start >= selection.from &&
            request.start + request.duration < selection.to &&
            std::ranges::binary_search(selection.processes, request.process)) {
            by_endpoint[profile.texts[request.endpoint]].push_back(id);
        }
    });
    for (auto& [name, ids] : by_endpoint) {
        std::ranges::stable_sort(ids, std::greater{},
                                 [&](RequestId id) { return profile.requests[id].duration; });
    }
    return by_endpoint;
}

Filter::Speed parse_speed(const std::string& text) {
    if (!text.empty() && text != "slowest" && text != "rest") {
        throw UsageError(fmt::format("the speed of requests is slowest or rest, not '{}'.", text));
    }
    return text.empty()     ? Filter::Speed::Any
           : text == "rest" ? Filter::Speed::Rest
                            : Filter::Speed::Slowest;
}

void choose_requests(const Profile& profile, const Filter& filter, Selection& selection) {
    if (!filter.limits_requests()) {
        return;
    }
    if (!profile.settings.has_requests) {
        fail("this file knows no requests. Record with --requests.");
    }
    if (!has_contexts(profile, selection.metric)) {
        std::set<std::string> known;
        std::ranges::copy_if(profile.settings.metrics, std::inserter(known, known.end()),
                             [&](const std::string& each) { return has_contexts(profile, each); });
        fail("the metric '{}' is not known by request. Of this recording, these are: {}.",
             selection.metric, some_of(known));
    }
    selection.whole_processes = false;
    selection.span = span_in(filter.span);
    selection.requests = Table<RequestId, uint8_t>(profile.requests.size());
    const std::string trace = to_lower(filter.trace);
    std::map<TextId, bool> matches;
    std::set<std::string> names;
    profile.requests.for_each([&](RequestId id, const Request& request) {
        if (id == RequestId::None) {
            return;
        }
        const auto [match, is_new] = matches.try_emplace(request.endpoint);
        if (const std::string& name = profile.texts[request.endpoint]; is_new) {
            match->second = filter.endpoint.empty() || filter.endpoint == name ||
                            matches_glob(filter.endpoint, name);
            names.insert(name);
        }
        selection.requests[id] = match->second && (trace.empty() || trace == trace_text(request)) &&
                                 (filter.request == RequestId::None || filter.request == id);
    });
    if (filter.request != RequestId::None && std::ranges::count(selection.requests, 1) == 0) {
        fail("the selection has no request {}.", index_of(filter.request));
    }
    if (std::ranges::count(selection.requests, 1) == 0 && !trace.empty()) {
        fail("no request has the trace id '{}'. `report --json` lists that of each endpoint's "
             "slowest request.",
             filter.trace);
    }
    if (std::ranges::count(selection.requests, 1) == 0 && !filter.endpoint.empty()) {
        fail("no endpoint matches '{}'. The recording has: {}.", filter.endpoint, some_of(names));
    }
    if (filter.speed != Filter::Speed::Any) {
        keep_by_speed(profile, filter.speed, selection);
    }
}

} // namespace clrscope::profile
