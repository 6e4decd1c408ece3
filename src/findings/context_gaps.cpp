#include "findings/finding.h"
#include "profile/endpoints.h"
#include "profile/request_choice.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::findings {

using namespace profile;

namespace {

void find_unrouted_requests(const Profile& profile, std::vector<Finding>& out) {
    constexpr long kFewest = 20;
    const long timed = std::ranges::count(profile.requests, true, &Request::is_timed);
    const long unrouted = std::ranges::count_if(profile.requests, [&](const Request& request) {
        return request.is_timed && profile.texts[request.endpoint] == kNoRoute;
    });
    if (timed >= kFewest && unrouted == timed) {
        out.push_back({"no-routes", fmt::format("No request had an endpoint, so all stand under "
                                                "{}. Middleware and UseMvc() set none. "
                                                "With MapControllers() they are told apart.",
                                                kNoRoute)});
    }
}

void find_overhead(const Analysis& analysis, std::vector<Finding>& out) {
    const uint64_t own =
        analysis.selection.metric == kCpuMetric ? weight_under(analysis, symbols::kAgentMarker) : 0;
    if (own > std::max<uint64_t>(analysis.total() / 10, 100 * kMillisecond)) {
        out.push_back({"high-overhead",
                       fmt::format("Recording took at least {} of the CPU time, under {}, so "
                                   "requests were slower than they are without it. Its cost grows "
                                   "with the number of operations, waits and requests.",
                                   format_share(own, analysis.total()), symbols::kAgentMarker)});
    }
}

} // namespace

void find_context_gaps(const Analysis& analysis, std::vector<Finding>& out) {
    const Profile& profile = analysis.profile;
    const Following following = following_of(analysis);
    if (const uint64_t lost = weight_under(analysis, kLostAwaiterMarker);
        lost > analysis.total() / 20) {
        out.push_back({"lost-awaiters",
                       fmt::format("For {} the chain of awaiters is truncated, and starts at {}. A "
                                   "method that is completing has already released its awaiter, "
                                   "and no awaiter can be read during a GC.",
                                   format_share(lost, analysis.total()), kLostAwaiterMarker)});
    }
    if (following.lost_awaits != 0 && analysis.selection.metric == kAwaitsMetric) {
        out.push_back({"lost-samples",
                       fmt::format("{} of {} in all could not be kept, so the times are too low.",
                                   counted(following.lost_awaits, "await"),
                                   format_time(following.lost_await_time))});
    }
    if (!profile.settings.has_requests || !has_contexts(profile, analysis.selection.metric)) {
        return;
    }
    find_unrouted_requests(profile, out);
    find_overhead(analysis, out);
    if (following.lost_requests != 0) {
        out.push_back(
            {"lost-requests",
             fmt::format("The end of {} could not be read, so they are not counted or timed.",
                         counted(following.lost_requests, "request"))});
    }
    const auto requests = std::span(profile.requests.begin() + 1, profile.requests.end());
    if (std::ranges::all_of(requests, [&](const Request& request) {
            return profile.texts[request.endpoint] == kUnreadEndpoint;
        })) {
        // `--io` and `--all` ask for requests in any program.
        const bool is_service = std::ranges::any_of(profile.modules, [](const Module& module) {
            return contains(module.path, "Microsoft.AspNetCore.");
        });
        if (is_service || !analysis.has_metric(kIoMetric)) {
            out.push_back(
                {"no-requests", "No request of Kestrel ended, and no sample had an Activity."});
        }
    } else if (std::ranges::none_of(requests, [](const Request& request) {
                   return (request.trace_high | request.trace_low) != 0;
               })) {
        out.push_back(
            {"no-activities",
             "The requests have no trace ids, and work that they do not await is not tied "
             "to them. ASP.NET Core makes an Activity only while a logger or a listener "
             "is on."});
    }
}

} // namespace clrscope::findings
