#include "findings/finding.h"
#include "profile/endpoints.h"
#include "profile/request_choice.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::findings {

using namespace profile;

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
