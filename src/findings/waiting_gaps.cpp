#include "findings/finding.h"
#include "profile/calls.h"
#include "profile/contention.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::findings {
namespace {

using namespace profile;

// In the order of clr::Unhooked.
constexpr std::array<std::string_view, clr::kUnhookedKinds> kWhyUnhooked{
    "without IL", "that the runtime or the JIT treats in its own way",
    "in assemblies that can be unloaded", "past the limit of 4,096 hooks",
    "that could not be rewritten"};

void find_watching_gaps(const Analysis& analysis, std::vector<Finding>& out) {
    const auto& patterns = analysis.profile.settings.watched;
    if (!patterns.empty() && analysis.stalls.threads.empty()) {
        out.push_back({"no-watched-thread",
                       fmt::format("No thread matches --stalls {}. `--metric wall` lists the "
                                   "threads by name; the kernel keeps 15 characters of it.",
                                   fmt::join(patterns, ", "))});
    }
    const auto never =
        std::ranges::find_if(analysis.stalls.threads, [&](const WatchedThread& each) {
            return !each.wait && analysis.selection.threads[each.thread] != 0;
        });
    if (never != analysis.stalls.threads.end()) {
        out.push_back({"no-idle-wait",
                       fmt::format("Thread {} was never seen waiting for work, so all its time is "
                                   "one stall. If it does wait, name the function with --idle.",
                                   describe(analysis.profile.threads[never->thread]))});
    }
}

void find_unread_pool(const Analysis& analysis, std::vector<Finding>& out) {
    const Profile& profile = analysis.profile;
    const auto [start, end] = analysis.period();
    if (end - start >= kSecond &&
        std::ranges::count(profile.threads, kPoolThread, &Thread::name) != 0 &&
        profile.pool_states.empty()) {
        out.push_back({"unread-thread-pool",
                       "The thread pool's state could not be read, so starvation would not show. "
                       "This runtime may be newer than clrscope."});
    }
}

void find_hooking_gaps(const Analysis& analysis, std::vector<Finding>& out) {
    const Hooking hooking = hooking_of(analysis);
    std::vector<std::string> left_out;
    for (size_t why = 0; why < kWhyUnhooked.size(); ++why) {
        if (const Unhooked& each = hooking.unhooked[why]; each.count != 0) {
            left_out.push_back(fmt::format("{} {} ({}{})", counted(each.count, "method"),
                                           kWhyUnhooked[why], each.count > 1 ? "such as " : "",
                                           each.first));
        }
    }
    if (!left_out.empty()) {
        out.push_back(
            {"unhooked-methods", fmt::format("Some methods match but are not counted: {}.",
                                             fmt::join(left_out, "; "))});
    } else if (hooking.methods == 0) {
        out.push_back({"no-hooked-method",
                       "No method matches --calls. Write it as `report` shows names, like "
                       "Shop.Cart.Add or 'Shop.Cart.*'."});
    }
    if (hooking.unseen.count != 0 && !analysis.profile.settings.launched) {
        out.push_back(
            {"generated-callers",
             fmt::format("No call was counted of {} ({}{}), but there may have been some. This "
                         "program generates code at run time, as ASP.NET Core does to call "
                         "handlers and constructors. What that code inlined before the recording "
                         "cannot be hooked. `clrscope run --calls` counts every call.",
                         counted(hooking.unseen.count, "small method"),
                         hooking.unseen.count > 1 ? "such as " : "", hooking.unseen.first)});
    }
    if (!hooking.stopped.empty()) {
        out.push_back(
            {"stopped-hooks",
             fmt::format("A recursion went too deep for the larger frames of hooked code, "
                         "so the hook was taken out of {}, and later calls are not "
                         "counted. Use --cpu for deeply recursive methods.",
                         fmt::join(hooking.stopped, ", "))});
    }
    if (hooking.lost_calls != 0) {
        out.push_back(
            {"lost-samples",
             fmt::format("{} could not be kept, so counts are too low. Hook fewer methods.",
                         counted(hooking.lost_calls, "call"))});
    }
}

} // namespace

void find_waiting_gaps(const Analysis& analysis, std::vector<Finding>& out) {
    find_watching_gaps(analysis, out);
    if (analysis.has_metric(kLocksMetric) && !analysis.profile.import) {
        find_unread_pool(analysis, out);
    }
    if (analysis.has_metric(kCallsMetric)) {
        find_hooking_gaps(analysis, out);
    }
}

} // namespace clrscope::findings
