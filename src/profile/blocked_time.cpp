#include "profile/blocked_time.h"

namespace clrscope::profile {

std::vector<BlockedSite> blocked_sites(const Analysis& analysis) {
    Blocking blocking(analysis.profile);
    std::map<std::pair<Site, Blocker>, BlockedSite> sums;
    analysis.selection.by_stack.for_each([&](StackId stack, const Weight& weight) {
        if (weight.blocked == 0) {
            return;
        }
        const Blocking::Verdict& verdict = blocking.of(stack);
        const std::vector<Frame> frames = frames_of(analysis.profile, stack);
        const auto waiter = std::find(frames.rbegin(), frames.rend(), verdict.waiter);
        const auto call = std::find_if(waiter != frames.rend() ? waiter.base() : frames.end(),
                                       frames.end(), [&](const Frame& frame) {
                                           return analysis.profile.functions[frame.function].kind !=
                                                  FunctionKind::Marker;
                                       });
        const Site site{verdict.waiter.function, verdict.waiter.file, verdict.waiter.line,
                        call != frames.end() ? call->function : verdict.waiter.function};
        sums.try_emplace({site, verdict.blocker},
                         BlockedSite{site, verdict.blocker, 0, verdict.user_frames != 0})
            .first->second.time += weight.blocked;
    });
    std::vector<BlockedSite> sites;
    for (const auto& [key, site] : ranked(sums, [](const BlockedSite& each) {
             return std::pair(each.is_of_program, each.time);
         })) {
        sites.push_back(site);
    }
    return sites;
}

} // namespace clrscope::profile
