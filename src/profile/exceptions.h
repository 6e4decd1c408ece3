#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// The selected exceptions of one type from one line.
struct ThrowSite {
    Site site; // its leaf is the type
    uint64_t count = 0;
    uint64_t with_sampled_message = 0;
    // Most frequent first. The catcher of those that were not seen to be caught is nothing.
    std::vector<std::pair<std::string_view, uint64_t>> messages;
    std::vector<std::pair<std::optional<FunctionId>, uint64_t>> catchers;
};

// Most frequent first.
inline std::vector<ThrowSite> throw_sites(const Analysis& analysis) {
    struct Sums {
        uint64_t count = 0;
        uint64_t sampled = 0;
        std::map<std::string_view, uint64_t> messages;
        std::map<std::optional<FunctionId>, uint64_t> catchers;
    };
    const Profile& profile = analysis.profile;
    std::map<Site, Sums> by_site;
    for (const Throw& each : profile.throws) {
        if (!analysis.selection.takes(each.thread, each.time) ||
            !analysis.selection.takes(profile.context_of(each.stack))) {
            continue;
        }
        Sums& sums = by_site[analysis.sites.of(
            analysis.selection.shown(each.stack, profile.context_of(each.stack)))];
        sums.count += each.count;
        sums.sampled += each.message_is_sample ? each.count : 0;
        if (const std::string& message = profile.texts[each.message]; !message.empty()) {
            sums.messages[message] += each.message_is_sample ? 1 : each.count;
        }
        sums.catchers[each.catcher == StackId::Empty
                          ? std::nullopt
                          : std::optional(frames_of(profile, each.catcher).back().function)] +=
            each.count;
    }
    std::vector<ThrowSite> sites;
    for (const auto& [site, sums] : ranked(by_site, &Sums::count)) {
        sites.push_back({site, sums.count, sums.sampled, ranked(sums.messages, std::identity{}),
                         ranked(sums.catchers, std::identity{})});
    }
    return sites;
}

} // namespace clrscope::profile
