#include "profile/vitals.h"

#include "profile/exceptions.h"

namespace clrscope::profile {
namespace {

// Counters come once a second. One that has stopped coming has no value.
constexpr Nanos kCounterLife = 2500 * kMillisecond;

void add_collections(const Profile& profile, Vitals& vitals) {
    for (const Collection& each : profile.collections) {
        const Nanos end = each.time + each.duration;
        vitals.last_collection = &each;
        if (end >= vitals.span.start && end < vitals.span.end) {
            ++vitals.collections;
            vitals.paused += each.pause();
            for (const Nanos pause : each.pauses) {
                vitals.longest_pause = std::max(vitals.longest_pause, pause);
            }
        }
    }
}

void add_exceptions(const Analysis& analysis, Vitals& vitals) {
    std::map<std::string, uint64_t> by_type;
    for (const ThrowSite& site : throw_sites(analysis)) {
        vitals.exceptions += site.count;
        by_type[leaf_of(analysis.profile, site.site)] += site.count;
    }
    if (!by_type.empty()) {
        vitals.commonest_exception = ranked(by_type, std::identity{}).front().first;
    }
}

void add_counters(const Profile& profile, Vitals& vitals) {
    std::map<std::string_view, const Counter*> last;
    for (const Counter& each : profile.counters) {
        if (each.time + kCounterLife >= vitals.span.end) {
            last[profile.texts[each.name]] = &each;
        }
    }
    for (const auto& [name, counter] : last) {
        vitals.counters.push_back(
            {std::string(name), profile.texts[counter->unit], counter->value()});
    }
}

} // namespace

Vitals vitals_of(const Analysis& analysis) {
    const Profile& profile = analysis.profile;
    Vitals vitals;
    vitals.span = {analysis.selection.from, analysis.selection.to};
    analysis.for_each_allocation(
        [&](const Allocation& each) { vitals.allocated += each.counted ? each.bytes : 0; });
    add_collections(profile, vitals);
    vitals.pool = profile.pool_states.empty() ? nullptr : &profile.pool_states.back();
    add_exceptions(analysis, vitals);
    for (const Wait& wait : profile.waits) {
        if (wait.lock != 0 && analysis.selection.takes(wait.thread, wait.time + wait.duration)) {
            ++vitals.contentions;
            vitals.waited += wait.duration;
        }
    }
    add_counters(profile, vitals);
    return vitals;
}

void forget_before(Profile& profile, Nanos time) {
    const auto is_old = [time](const auto& row) { return row.time < time; };
    const auto has_ended = [time](const auto& row) { return row.time + row.duration < time; };
    for (auto& [metric, blocks] : profile.samples) {
        for (std::vector<Sample>& block : blocks) {
            std::erase_if(block, is_old);
        }
        std::erase_if(blocks, [](const auto& block) { return block.empty(); });
    }
    std::erase_if(profile.allocations, is_old);
    std::erase_if(profile.throws, is_old);
    std::erase_if(profile.waits, has_ended);
    std::erase_if(profile.operations, has_ended);
    std::erase_if(profile.queued_work, is_old);
    std::erase_if(profile.pool_states, is_old);
    std::erase_if(profile.counters,
                  [time](const Counter& each) { return each.time + kCounterLife < time; });
    profile.events.clear();
    if (auto& all = profile.collections; !all.empty()) {
        all.erase(all.begin(), std::find_if_not(all.begin(), all.end() - 1, has_ended));
    }
}

} // namespace clrscope::profile
