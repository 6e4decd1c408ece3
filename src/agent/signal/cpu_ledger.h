#pragma once

#include "base/clock.h"

#include <algorithm>

namespace clrscope::agent {

// Keeps the sum of one thread's sample weights close to its exact CPU clock.
//
// Weighing a sample by the CPU time since the last one would give exact totals and wrong shares:
// the first sample of each burst would also take the end of the burst before. So a sample weighs
// its period, and the drift from the clock is paid back slowly, by later samples.
// Zeroed memory is a thread without samples.
class CpuLedger {
public:
    Nanos weigh(Nanos period, Nanos cpu_clock) {
        const auto nominal = static_cast<int64_t>(period);
        const int64_t weight =
            nominal + nominal * (std::clamp(debt_, -kHorizon * 3 / 4, kHorizon * 3) / kUnit) /
                          (kHorizon / kUnit);
        if (last_clock_ != 0) {
            debt_ += static_cast<int64_t>(cpu_clock - last_clock_) - weight;
            // Time beyond this was missed outright, as with the signal blocked. It stays
            // unsampled rather than go to stacks that did not spend it.
            debt_ = std::min(debt_, kHorizon * 3);
        }
        last_clock_ = cpu_clock;
        return static_cast<Nanos>(weight);
    }

    bool has_samples() const { return last_clock_ != 0; }

private:
    // A debt of this size doubles the weights.
    static constexpr int64_t kHorizon = 64 * kMillisecond;
    static constexpr int64_t kUnit = 1000;

    Nanos last_clock_;
    int64_t debt_;
};

} // namespace clrscope::agent
