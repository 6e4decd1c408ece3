#include "profile/calls.h"

#include "base/latency.h"

namespace clrscope::profile {

std::optional<Nanos> MethodCalls::percentile(unsigned percent) const {
    uint64_t timed = 0;
    for (const auto& [bucket, count] : buckets) {
        timed += count;
    }
    uint64_t below = 0;
    for (const auto& [bucket, count] : buckets) {
        below += count;
        if (below * 100 >= timed * percent) {
            return std::min(longest,
                            (latency_bucket_start(bucket) + latency_bucket_start(bucket + 1)) / 2);
        }
    }
    return std::nullopt;
}

std::vector<MethodCalls> method_calls(const Analysis& analysis) {
    const Profile& profile = analysis.profile;
    std::map<FunctionId, MethodCalls> methods;
    const auto of = [&](LocationId location) -> MethodCalls& {
        const FunctionId function = profile.locations[location].frames[0].function;
        methods[function].function = function;
        return methods[function];
    };
    const auto add_samples = [&](std::string_view metric, uint64_t MethodCalls::* sum) {
        for_each_sample(profile, metric, [&](const Sample& sample) {
            if (analysis.selection.takes(sample.thread, sample.time)) {
                of(profile.stacks[sample.stack].location).*sum += sample.weight;
            }
        });
    };
    add_samples(kCallsMetric, &MethodCalls::calls);
    add_samples(kCallTimeMetric, &MethodCalls::self);
    for (const CallTimes& row : profile.call_times) {
        if (analysis.selection.takes(row.thread, row.time)) {
            MethodCalls& method = of(row.method);
            method.total += row.total;
            method.untimed += row.untimed;
            method.longest = std::max(method.longest, row.longest);
            for (const Bucket& bucket : row.buckets) {
                method.buckets[bucket.index] += bucket.calls;
            }
        }
    }
    const std::vector<std::string> stopped = hooking_of(analysis).stopped;
    std::vector<MethodCalls> rows;
    for (auto& [function, method] : ranked(methods, &MethodCalls::total)) {
        method.is_stopped = std::ranges::count(stopped, profile.functions[function].name) != 0;
        rows.push_back(std::move(method));
    }
    return rows;
}

Hooking hooking_of(const Analysis& analysis) {
    Hooking sum{0, 0, 0, std::vector<Unhooked>(clr::kUnhookedKinds)};
    for (const ProcessId id : analysis.selection.processes) {
        const Hooking& own = analysis.profile.processes[id].hooking;
        sum.methods += own.methods;
        sum.cost = std::max(sum.cost, own.cost);
        sum.lost_calls += own.lost_calls;
        sum.unseen = {sum.unseen.count + own.unseen.count,
                      sum.unseen.count == 0 ? own.unseen.first : sum.unseen.first};
        std::ranges::copy_if(own.stopped, std::back_inserter(sum.stopped), [&](const auto& name) {
            return std::ranges::count(sum.stopped, name) == 0;
        });
        for (size_t why = 0; why < std::min(own.unhooked.size(), sum.unhooked.size()); ++why) {
            Unhooked& all = sum.unhooked[why];
            all = {all.count + own.unhooked[why].count,
                   all.count == 0 ? own.unhooked[why].first : all.first};
        }
    }
    return sum;
}

} // namespace clrscope::profile
