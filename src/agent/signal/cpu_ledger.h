#pragma once

#include "base/clock.h"

#include <algorithm>

namespace clrscope::agent {

// Keeps the sum of one thread's sample weights close to its exact CPU clock.
//
// Weighing a sample by the CPU time since the last one would give exact totals and wrong shares:
// the first sample of each burst would also take the end of the burst before. So a sample weighs
// its period, and a small drift from the clock is paid back slowly, by later samples.
//
// A drift beyond `tolerance` is paid at once, so that the time stays near the code that spent it.
// It comes about on a busy machine, where a thread can get the CPU at each tick and lose it again
// before the next, and so run for long without being hit.
//
// Zeroed memory is a thread without samples.
class CpuLedger {
public:
    // For samples that are noisy by design, and must not correct each other.
    static constexpr Nanos kWideTolerance = 192 * kMillisecond;

    Nanos weigh(Nanos period, Nanos cpu_clock, Nanos tolerance = kWideTolerance) {
        const auto nominal = static_cast<int64_t>(period);
        int64_t weight =
            nominal + nominal * (std::clamp(debt_, -kHorizon * 3 / 4, kHorizon * 3) / kUnit) /
                          (kHorizon / kUnit);
        if (last_clock_ != 0) {
            const auto limit = static_cast<int64_t>(tolerance);
            int64_t owed = debt_ + static_cast<int64_t>(cpu_clock - last_clock_);
            // Such a gap was missed outright, as with the signal blocked. It stays unsampled
            // rather than go to a stack that did not spend it.
            owed = owed - nominal > limit + kLongestGap ? nominal + limit : owed;
            weight = std::max(std::clamp(weight, owed - limit, owed + limit), nominal / 4);
            debt_ = owed - weight;
        }
        last_clock_ = cpu_clock;
        return static_cast<Nanos>(weight);
    }

    bool has_samples() const { return last_clock_ != 0; }

private:
    // A debt of this size doubles the weights.
    static constexpr int64_t kHorizon = 64 * kMillisecond;
    static constexpr int64_t kLongestGap = 250 * kMillisecond;
    static constexpr int64_t kUnit = 1000;

    Nanos last_clock_;
    int64_t debt_;
};

} // namespace clrscope::agent
