#include "profile/tick_pattern.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace clrscope::profile {
namespace {

constexpr size_t kLongestCycle = 250; // in ticks
constexpr size_t kFewestTickSamples = 50;
constexpr double kLeastUnevenness = 0.02;

// By Pearson's test, how unevenly samples fall on the ticks of a cycle, beyond what chance gives.
// It is 0 for even ones, and N - 1 where each kind falls on one tick in N.
double unevenness(std::span<const std::array<uint32_t, kTickKinds>> counts, size_t samples) {
    const auto cycle = static_cast<double>(counts.size());
    double statistic = 0;
    double freedom = 0;
    for (size_t kind = 0; kind < kTickKinds; ++kind) {
        double sum = 0;
        double squares = 0;
        for (const auto& row : counts) {
            sum += row[kind];
            squares += static_cast<double>(row[kind]) * row[kind];
        }
        statistic += sum != 0 ? squares * cycle / sum - sum : 0;
        freedom += sum != 0 ? cycle - 1 : 0;
    }
    // Wide, since many cycles are tried, and samples come in runs.
    const double by_chance = freedom + std::max(freedom, 12 * std::sqrt(2 * freedom));
    return statistic > by_chance ? (statistic - freedom) / static_cast<double>(samples) : 0;
}

} // namespace

double error_from_repetition(std::span<const TickSample> samples, Nanos tick) {
    if (samples.size() < kFewestTickSamples) {
        return 0;
    }
    const Nanos first = std::ranges::min(samples, {}, &TickSample::time).time;
    std::vector<uint32_t> ticks;
    for (const TickSample& sample : samples) {
        ticks.push_back(static_cast<uint32_t>((sample.time - first + tick / 2) / tick));
    }
    const auto measure = [&](size_t cycle, bool by_kind) {
        std::vector<std::array<uint32_t, kTickKinds>> counts(cycle);
        for (size_t index = 0; index < samples.size(); ++index) {
            ++counts[ticks[index] % static_cast<uint32_t>(cycle)]
                    [by_kind ? samples[index].kind : 0];
        }
        return unevenness(counts, samples.size());
    };
    double error = 0;
    for (size_t cycle = 2; cycle <= kLongestCycle; ++cycle) {
        // Kinds split the samples, which can hide a weak pattern of the whole.
        const double of_all = measure(cycle, false);
        if (const double found = std::max(of_all, measure(cycle, true)); found > kLeastUnevenness) {
            // Each of the moments that are met stands for the work around it, so a function can
            // gain or lose one at either end.
            const double moments = static_cast<double>(cycle) / (1 + of_all);
            error = std::max(error, std::min(1., 2 * std::sqrt(found)) * std::min(1., 2 / moments));
        }
    }
    return error;
}

double error_from_count(uint64_t samples, Nanos cpu, Nanos period) {
    const double expected = static_cast<double>(cpu) / static_cast<double>(period);
    const double surplus = static_cast<double>(samples) - expected;
    if (std::abs(surplus) <= std::max(expected / 10, 4 * std::sqrt(expected + 1))) {
        return 0;
    }
    return surplus > 0 ? 1 : std::min(1., -2 * surplus / expected);
}

} // namespace clrscope::profile
