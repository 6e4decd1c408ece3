#include "profile/share_error.h"

#include "base/key_map.h"
#include "clr/bcl/thread_pool.h"
#include "profile/tick_pattern.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>

namespace clrscope::profile {
namespace {

constexpr Nanos kLeastUnsampled = 100 * kMillisecond;
// Of a process's time. A lighter thread is judged together with the others of its kind.
constexpr uint64_t kLightThread = 50;
// More would show no more, and are thinned at random.
constexpr uint64_t kMostTickSamples = 4096;

struct StackFacts {
    uint64_t path = 0; // a hash of its functions
    bool follows_timer = false;
};

Table<StackId, StackFacts> facts_of_stacks(const Analysis& analysis) {
    const Profile& profile = analysis.profile;
    Table<StackId, StackFacts> facts(profile.stacks.size());
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (id == StackId::Empty) {
            return;
        }
        StackFacts own = facts[stack.parent];
        for (const Frame& frame : profile.locations[stack.location].frames) {
            own.path = (own.path + index_of(frame.function) + 1) * 0x9E37'79B9'7F4A'7C15;
            own.follows_timer |= analysis.name_of(frame.function) == clr::bcl::kFireTimer;
        }
        facts[id] = own;
    });
    return facts;
}

// One thread, or all the light ones of a process.
struct ThreadGroup {
    Weight weight;
    Nanos after_timers = 0;
    std::vector<std::pair<Nanos, uint64_t>> times_and_paths;
};

std::vector<TickSample> by_kind(const ThreadGroup& group) {
    absl::flat_hash_map<uint64_t, uint64_t> counts;
    for (const auto& [time, path] : group.times_and_paths) {
        ++counts[path];
    }
    std::vector<std::pair<uint64_t, uint64_t>> heaviest;
    for (const auto& [path, count] : counts) {
        heaviest.emplace_back(count, path);
    }
    std::ranges::sort(heaviest, std::greater{});
    heaviest.resize(std::min<size_t>(heaviest.size(), kTickKinds - 1));
    std::vector<TickSample> samples;
    for (const auto& [time, path] : group.times_and_paths) {
        const auto found =
            std::ranges::find(heaviest, path, &std::pair<uint64_t, uint64_t>::second);
        samples.push_back({time, static_cast<uint8_t>(found - heaviest.begin())});
    }
    return samples;
}

bool has_only_ticks(const Process& process) {
    return process.cpu_source == kTimerSource;
}

// The part of its samples that ticks took, with or without those in the kernel beside perf events.
double tick_share(const Process& process, bool with_kernel = true) {
    const ProcessTotals& totals = process.totals;
    const Nanos all = std::max<Nanos>(elapsed(totals.agent_cpu, totals.kernel_cpu), 1);
    const Nanos by_ticks = totals.tick_cpu + (with_kernel ? totals.kernel_tick_cpu : 0);
    return has_only_ticks(process)
               ? 1
               : std::min(1., static_cast<double>(by_ticks) / static_cast<double>(all));
}

double doubtful_time(const Process& process, const ThreadGroup& group) {
    double error = error_from_repetition(by_kind(group),
                                         process.tick != 0 ? process.tick : process.cpu_period);
    if (has_only_ticks(process)) {
        error = std::max(
            error, error_from_count(group.weight.samples, group.weight.total, process.cpu_period));
    }
    // The runtime's timers go by the clock that the tick advances, however irregular they are.
    return std::max(tick_share(process) * error * static_cast<double>(group.weight.total),
                    tick_share(process, false) * static_cast<double>(group.after_timers));
}

struct TickEffects {
    double time_in_step = 0;
    double squared_weights = 0; // of all samples, or zero if they are alike
};

TickEffects effects_of_ticks(const Analysis& analysis) {
    const Profile& profile = analysis.profile;
    using Key = std::pair<ProcessId, std::optional<ThreadId>>;
    std::map<Key, ThreadGroup> groups;
    Table<ThreadId, ThreadGroup*> group_of(profile.threads.size());
    analysis.selection.by_thread.for_each([&](ThreadId id, const Weight& weight) {
        const ProcessId owner = profile.threads[id].process;
        const Process& process = profile.processes[owner];
        if (weight.total != 0 && process.cpu_period != 0 && tick_share(process) > 0.01) {
            const bool is_light = weight.total < analysis.total() / kLightThread;
            group_of[id] = &groups[{owner, is_light ? std::nullopt : std::optional(id)}];
            group_of[id]->weight += weight;
        }
    });
    TickEffects effects;
    if (groups.empty()) {
        return effects;
    }
    const auto facts = facts_of_stacks(analysis);
    // Logical stacks do not show what has resumed them.
    Selection physical = analysis.selection.for_metric(analysis.selection.metric);
    physical.is_logical = false;
    for_each_selected(profile, physical, [&](const Selected& each) {
        const auto weight = static_cast<double>(each.weight.total);
        effects.squared_weights +=
            weight * weight / static_cast<double>(std::max<uint64_t>(each.weight.samples, 1));
        if (ThreadGroup* group = group_of[each.thread]) {
            group->after_timers += facts[each.stack].follows_timer ? each.weight.total : 0;
            if (mix_bits(each.time) % std::max<uint64_t>(group->weight.samples, 1) <
                kMostTickSamples) {
                group->times_and_paths.emplace_back(each.time, facts[each.stack].path);
            }
        }
    });
    for (const auto& [key, group] : groups) {
        effects.time_in_step += doubtful_time(profile.processes[key.first], group);
    }
    return effects;
}

std::optional<ShareError> find_share_error(const Analysis& analysis) {
    if (analysis.selection.metric != kCpuMetric || !analysis.is_sampled_time() ||
        analysis.selection.weight.samples == 0 || analysis.total() == 0) {
        return std::nullopt;
    }
    const auto total = static_cast<double>(analysis.total());
    const auto gap = static_cast<double>(notable_unsampled_cpu(analysis));
    const TickEffects effects =
        analysis.profile.import ? TickEffects{} : effects_of_ticks(analysis);
    // Samples of unequal weight are worth fewer of equal weight.
    const double worth = effects.squared_weights != 0
                             ? total * total / effects.squared_weights
                             : static_cast<double>(analysis.selection.weight.samples);
    return ShareError{0.98 / std::sqrt(worth), effects.time_in_step / total, gap / (total + gap)};
}

} // namespace

Nanos notable_unsampled_cpu(const Analysis& analysis) {
    const Nanos gap = analysis.unsampled_cpu().value_or(0);
    return gap > std::max(kLeastUnsampled, analysis.totals.kernel_cpu / 20) ? gap : 0;
}

std::optional<ShareError> share_error(const Analysis& analysis) {
    return analysis.known_share_error->get([&] { return find_share_error(analysis); });
}

double variance_from_ticks(const Analysis& analysis) {
    const double deviation = share_error(analysis).value_or(ShareError{}).in_step / 1.96;
    return deviation * deviation * static_cast<double>(analysis.total());
}

} // namespace clrscope::profile
