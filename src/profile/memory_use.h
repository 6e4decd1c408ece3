#pragma once

// Sums over the allocations of the selected metric.

#include "profile/analysis.h"

namespace clrscope::profile {

// Heaviest first. The first also serves the pauses of collections.
std::vector<std::pair<Site, Weight>> weight_by_site(const Analysis& analysis);
std::vector<std::pair<FunctionId, Weight>> weight_by_type(const Analysis& analysis);

// By the power of two that their size does not exceed.
std::map<uint64_t, Weight> weight_by_size(const Analysis& analysis);

// Bytes that were known to be alive, or not freed, at evenly spaced times up to the end.
struct Timeline {
    static constexpr size_t kPoints = 12;
    using Series = std::array<uint64_t, kPoints>;

    std::array<Nanos, kPoints> times{};
    Series total{};
    std::map<Site, Series> by_site;
};

Timeline live_timeline(const Analysis& analysis, bool native);

// What became of followed objects, in bytes.
struct Lifetimes {
    // An age is under the first of these that it does not exceed. The last class has no end.
    static constexpr std::array<Nanos, 5> kAgeLimits{10 * kMillisecond, 100 * kMillisecond, kSecond,
                                                     10 * kSecond, 100 * kSecond};

    uint64_t followed = 0;
    uint64_t alive = 0;
    uint64_t unjudged = 0; // no collection has looked at them
    std::array<uint64_t, kFrozenGeneration> died_in{};
    std::array<uint64_t, kOldestGeneration + 1> reached{}; // of the small objects
    std::array<uint64_t, kAgeLimits.size() + 1> died_by_age{};
    double age_times_bytes = 0;

    void add(const Allocation& object, Nanos until);
    uint64_t died() const { return followed - alive - unjudged; }
    Nanos mean_age_at_death() const;
};

Lifetimes lifetimes(const Analysis& analysis);
std::map<Site, Lifetimes> lifetimes_by_site(const Analysis& analysis);

} // namespace clrscope::profile
