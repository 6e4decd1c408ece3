#include "findings/finding.h"
#include "profile/contention.h"
#include "support/text.h"

namespace clrscope::findings {

void find_stalls(const profile::Analysis& analysis, std::vector<Finding>& out) {
    using namespace profile;
    constexpr size_t kMostThreads = 3;
    std::map<ThreadId, const WatchedThread*> stalled;
    for (const WatchedThread& each : analysis.stalls.threads) {
        if (each.stalls != 0 && analysis.selection.threads[each.thread] != 0) {
            stalled[each.thread] = &each;
        }
    }
    auto worst = ranked(stalled, &WatchedThread::stalled);
    worst.resize(std::min(worst.size(), kMostThreads));
    for (const auto& [thread, watched] : worst) {
        std::map<std::pair<Cause, Site>, Nanos> causes;
        for (const Stall& stall : analysis.stalls.all) {
            if (stall.thread == thread && stall.culprit != StackId::Empty) {
                // A collection stops the thread wherever it is.
                const Site site = stall.cause() == Cause::Gc
                                      ? Site{}
                                      : analysis.sites.of(stall.culprit).line_alone();
                causes[{stall.cause(), site}] += stall.span.length();
            }
        }
        std::string why;
        if (!causes.empty()) {
            const auto [key, time] = ranked(causes, std::identity{}).front();
            why = fmt::format(
                " The main cause, with {} of that, is {}{}.", format_share(time, watched->stalled),
                kCauseNames[index_of(key.first)],
                key.first == Cause::Gc ? "" : " in " + place_of(analysis.profile, key.second));
        }
        out.push_back(
            {"stalls",
             fmt::format("Thread {} stalled {}, for {} in all and up to {} at once.{} `--metric "
                         "stalls` lists them.",
                         describe(analysis.profile.threads[thread]),
                         counted(watched->stalls, "time"), format_time(watched->stalled),
                         format_time(watched->longest), why),
             watched->stalled});
    }
}

} // namespace clrscope::findings
