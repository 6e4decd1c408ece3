#include "base/latency.h"
#include "profile/blocked_time.h"
#include "profile/calls.h"
#include "profile/contention.h"
#include "profile/exceptions.h"
#include "profile/thread_pool.h"
#include "reports/json_parts.h"
#include "reports/sections.h"

#include <fmt/core.h>

namespace clrscope::reports {
namespace {

using namespace profile;

// In the order of clr::Unhooked.
constexpr std::array<std::string_view, clr::kUnhookedKinds> kUnhookedKeys{
    "no_il", "of_runtime", "collectible", "too_many", "failed"};
constexpr size_t kStacksOfAStall = 5;

Json merged(Json first, const Json& second) {
    first.update(second);
    return first;
}

Json place_json(const Analysis& analysis, const Site& site) {
    Json json = site_json(analysis, site);
    json.erase("what");
    return json;
}

Json thread_json(const Analysis& analysis, ThreadId id) {
    const Thread& thread = analysis.profile.threads[id];
    return {{"pid", analysis.profile.processes[thread.process].pid},
            {"tid", thread.tid},
            {"name", thread.name}};
}

Json wait_site_json(const Analysis& analysis, const WaitSite& site) {
    const auto holder = [&](const WaitSite::Holder& each) {
        return merged(thread_json(analysis, each.thread), {{"total", each.time}});
    };
    const auto activity = [&](const WaitSite::Activity& each) {
        return merged(place_json(analysis, each.site),
                      {{"state", each.blocker ? kBlockerKeys[index_of(*each.blocker)] : "running"},
                       {"total", each.time},
                       {"stack", stack_json(analysis, each.stack)}});
    };
    return merged(place_json(analysis, site.site),
                  {{"kind", kBlockerKeys[index_of(site.blocker)]},
                   {"total", site.total},
                   {"sampled", site.sampled},
                   {"count", site.count},
                   {"longest", site.longest},
                   {"idle", site.is_idle},
                   {"holders", array_of(site.holders, holder)},
                   {"holders_were", array_of(site.activities, activity)}});
}

Json throw_site_json(const Analysis& analysis, const ThrowSite& site) {
    const auto message = [](const auto& row) {
        return Json{{"text", row.first}, {"count", row.second}};
    };
    const auto catcher = [&](const auto& row) {
        return Json{{"function", row.first ? Json(analysis.name_of(*row.first)) : Json()},
                    {"count", row.second}};
    };
    return merged(site_json(analysis, site.site),
                  {{"total", site.count},
                   {"with_sampled_message", site.with_sampled_message},
                   {"messages", array_of(site.messages, message)},
                   {"catchers", array_of(site.catchers, catcher)}});
}

Json pool_json(const Analysis& analysis, const PoolUse& use) {
    const auto state = [](const PoolState* each) {
        return Json{{"seconds", to_seconds(each->time)},
                    {"threads", each->threads},
                    {"working", each->working},
                    {"queued", each->queued}};
    };
    const auto blocked = [&](const PoolUse::Blocked& each) {
        return merged(place_json(analysis, each.site),
                      {{"kind", kBlockerKeys[index_of(each.blocker)]},
                       {"seconds", to_seconds(each.time)},
                       {"stack", stack_json(analysis, each.stack)}});
    };
    return {{"pid", analysis.profile.processes[use.process].pid},
            {"injected", use.injected},
            {"most_threads", use.most_threads},
            {"most_queued", use.most_queued},
            {"starved_seconds", to_seconds(use.starved)},
            {"blocked", array_of(use.blockers, blocked)},
            {"timeline", array_of(use.states, state)}};
}

Json stall_json(const Analysis& analysis, const Stall& stall) {
    Json causes;
    for (size_t cause = 0; cause < kCauseKeys.size(); ++cause) {
        causes[std::string(kCauseKeys[cause])] = to_seconds(stall.by_cause[cause]);
    }
    const auto stack = [&](const auto& row) {
        return Json{{"seconds", to_seconds(row.second)},
                    {"stack", stack_json(analysis, row.first)}};
    };
    const bool sampled = stall.culprit != StackId::Empty;
    return merged(
        thread_json(analysis, stall.thread),
        {{"number", stall.number},
         {"start_seconds", to_seconds(stall.span.start)},
         {"duration_seconds", to_seconds(stall.span.length())},
         {"cut", stall.is_cut},
         {"cause", sampled ? Json(kCauseKeys[index_of(stall.cause())]) : Json()},
         {"cause_seconds", causes},
         {"site", sampled ? place_json(analysis, analysis.sites.of(stall.culprit)) : Json()},
         {"stacks", array_of(first_of(stall.stacks, kStacksOfAStall), stack)}});
}

void add_stalls(const Analysis& analysis, Json& json) {
    json["stall_threshold_seconds"] = to_seconds(analysis.stalls.threshold);
    json["watched"] = Json::array();
    for (const WatchedThread& each : analysis.stalls.threads) {
        if (analysis.selection.threads[each.thread] != 0) {
            json["watched"].push_back(
                merged(thread_json(analysis, each.thread),
                       {{"seconds", to_seconds(each.time)},
                        {"stalled_seconds", to_seconds(each.stalled)},
                        {"stalls", each.stalls},
                        {"longest_seconds", to_seconds(each.longest)},
                        {"mean_delay_seconds", to_seconds(each.mean_delay)},
                        {"responsiveness", each.responsiveness()},
                        {"wait", each.wait ? place_json(analysis, analysis.sites.of(*each.wait))
                                           : Json()}}));
        }
    }
    json["stalls"] = array_of(selected_stalls(analysis.stalls, analysis.selection),
                              [&](const Stall* each) { return stall_json(analysis, *each); });
}

Json method_json(const Analysis& analysis, const MethodCalls& method) {
    Json json{{"name", analysis.name_of(method.function)},
              {"calls", method.calls},
              {"untimed", method.untimed},
              {"stopped_early", method.is_stopped},
              {"total_seconds", to_seconds(method.total)},
              {"self_seconds", to_seconds(method.self)},
              {"longest_seconds", to_seconds(method.longest)}};
    for (const unsigned percent : {50U, 90U, 99U}) {
        const auto time = method.percentile(percent);
        json[fmt::format("p{}_seconds", percent)] = time ? Json(to_seconds(*time)) : Json();
    }
    json["histogram"] = array_of(method.buckets, [](const auto& row) {
        return Json{{"from_seconds", to_seconds(latency_bucket_start(row.first))},
                    {"to_seconds", to_seconds(latency_bucket_start(row.first + 1))},
                    {"calls", row.second}};
    });
    return json;
}

void add_calls(const Analysis& analysis, Json& json) {
    const Hooking hooking = hooking_of(analysis);
    json["hooks"] = {{"methods", hooking.methods},
                     {"cost_seconds", static_cast<double>(hooking.cost) / 1e12}};
    for (size_t why = 0; why < kUnhookedKeys.size(); ++why) {
        json["hooks"]["unhooked"][std::string(kUnhookedKeys[why])] = hooking.unhooked[why].count;
    }
    json["methods"] = array_of(method_calls(analysis), [&](const MethodCalls& each) {
        return method_json(analysis, each);
    });
}

} // namespace

void add_waiting_fields(const Analysis& analysis, Json& json) {
    if (analysis.has(Section::WaitSites)) {
        json["sites"] = array_of(wait_sites(analysis), [&](const WaitSite& each) {
            return wait_site_json(analysis, each);
        });
    } else if (analysis.has(Section::ThrowSites)) {
        json["sites"] = array_of(throw_sites(analysis), [&](const ThrowSite& each) {
            return throw_site_json(analysis, each);
        });
    } else if (analysis.has(Section::Stalls)) {
        add_stalls(analysis, json);
    } else if (analysis.is_of_calls()) {
        add_calls(analysis, json);
    }
    if (analysis.is_sampled_time() && analysis.metric().has_blocked_time) {
        json["blocked_sites"] = array_of(blocked_sites(analysis), [&](const BlockedSite& each) {
            return merged(site_json(analysis, each.site),
                          {{"kind", kBlockerKeys[index_of(each.blocker)]}, {"total", each.time}});
        });
    }
    if (analysis.has(Section::ThreadPool)) {
        json["thread_pools"] = array_of(
            pool_use(analysis), [&](const PoolUse& each) { return pool_json(analysis, each); });
    }
}

} // namespace clrscope::reports
