#include "profile/memory_use.h"

#include <bit>

namespace clrscope::profile {

std::vector<std::pair<Site, Weight>> weight_by_site(const Analysis& analysis) {
    std::map<Site, Weight> sums;
    analysis.selection.by_stack.for_each([&](StackId stack, const Weight& weight) {
        if (weight.total != 0 && analysis.sites.knows(stack)) {
            sums[analysis.sites.of(stack)] += weight;
        }
    });
    return ranked(sums, &Weight::total);
}

std::vector<std::pair<FunctionId, Weight>> weight_by_type(const Analysis& analysis) {
    std::map<FunctionId, Weight> sums;
    for (const auto& [site, weight] : weight_by_site(analysis)) {
        if (analysis.profile.functions[site.leaf].name.starts_with(kTypePrefix)) {
            sums[site.leaf] += weight;
        }
    }
    return ranked(sums, &Weight::total);
}

std::map<uint64_t, Weight> weight_by_size(const Analysis& analysis) {
    std::map<uint64_t, Weight> sums;
    for (const Allocation& allocation : analysis.profile.allocations) {
        if (analysis.selection.counts(allocation) &&
            analysis.selection.takes(analysis.profile.context_of(allocation.stack))) {
            sums[std::bit_ceil(allocation.size / allocation.count)] += weight_of(allocation);
        }
    }
    return sums;
}

Timeline live_timeline(const Analysis& analysis, bool native) {
    Timeline timeline;
    const auto [start, end] = analysis.period();
    for (size_t point = 0; point < Timeline::kPoints; ++point) {
        timeline.times[point] =
            end - (end - start) / Timeline::kPoints * (Timeline::kPoints - 1 - point);
    }
    analysis.for_each_allocation([&](const Allocation& allocation) {
        if (allocation.is_native() != native || allocation.known_alive_from() == kNever) {
            return;
        }
        Timeline::Series* own = nullptr;
        for (size_t point = 0; point < Timeline::kPoints; ++point) {
            if (allocation.is_live_at(timeline.times[point])) {
                own = own != nullptr ? own : &timeline.by_site[analysis.sites.of(allocation.stack)];
                (*own)[point] += allocation.bytes;
                timeline.total[point] += allocation.bytes;
            }
        }
    });
    return timeline;
}

void Lifetimes::add(const Allocation& object, Nanos until) {
    followed += object.bytes;
    if (object.is_live_at(until)) {
        alive += object.bytes;
    } else if (object.end == kNever || object.end > until) {
        unjudged += object.bytes;
        return;
    } else {
        const Nanos age = elapsed(object.time, object.end);
        died_in[object.generation] += object.bytes;
        died_by_age[static_cast<size_t>(std::ranges::lower_bound(kAgeLimits, age) -
                                        kAgeLimits.begin())] += object.bytes;
        age_times_bytes += static_cast<double>(age) * static_cast<double>(object.bytes);
    }
    if (object.generation <= kOldestGeneration) {
        for (size_t generation = 0; generation <= object.generation; ++generation) {
            reached[generation] += object.bytes;
        }
    }
}

Nanos Lifetimes::mean_age_at_death() const {
    return died() == 0 ? 0 : static_cast<Nanos>(age_times_bytes / static_cast<double>(died()));
}

Lifetimes lifetimes(const Analysis& analysis) {
    Lifetimes all;
    analysis.for_each_allocation([&](const Allocation& object) {
        if (object.followed && !object.is_native()) {
            all.add(object, analysis.selection.to);
        }
    });
    return all;
}

std::map<Site, Lifetimes> lifetimes_by_site(const Analysis& analysis) {
    std::map<Site, Lifetimes> sites;
    analysis.for_each_allocation([&](const Allocation& object) {
        if (object.followed && !object.is_native()) {
            sites[analysis.sites.of(object.stack)].add(object, analysis.selection.to);
        }
    });
    return sites;
}

} // namespace clrscope::profile
