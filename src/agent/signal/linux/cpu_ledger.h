#pragma once

#include "base/clock.h"

#include <algorithm>
#include <utility>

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
    // For a thread that ticks alone sample.
    Nanos weigh(Nanos period, Nanos cpu_clock, Nanos tolerance) {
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

    // For a thread whose perf event samples user mode. That event is exact, whereas ticks can
    // meet the kernel too often or too seldom where work is in step with them. So what the event
    // leaves of the clock goes to the samples in the kernel, and stays unsampled if there are none.
    Nanos weigh_in_user_mode(Nanos period, Nanos cpu_clock) {
        const auto nominal = static_cast<int64_t>(period);
        const int64_t horizon = horizon_of(nominal);
        // The event runs ahead of the clock while a hypervisor has taken the CPU away.
        const int64_t ahead = std::clamp(-2 * debt_ - horizon, int64_t{0}, horizon * 3 / 4);
        return pay(nominal - nominal * (ahead / kUnit) / (horizon / kUnit), cpu_clock, horizon);
    }

    // Zero if the kernel has had its share.
    Nanos weigh_in_kernel(Nanos period, Nanos cpu_clock) {
        const auto nominal = static_cast<int64_t>(period);
        const int64_t horizon = horizon_of(nominal);
        // Time that was not spent is worse than time without a sample, so it is paid back sooner.
        const int64_t behind = debt_ < 0 ? std::max(2 * debt_, -horizon) : debt_;
        return pay(nominal + nominal * (behind / kUnit) / (horizon / kUnit), cpu_clock, horizon);
    }

    // Leaves the time since the last sample unsampled, and returns it.
    Nanos skip_to(Nanos cpu_clock) {
        return last_clock_ != 0 ? elapsed(std::exchange(last_clock_, cpu_clock), cpu_clock) : 0;
    }

private:
    // A debt of this size doubles the weights.
    static constexpr int64_t kHorizon = 64 * kMillisecond;
    static constexpr int64_t kLongestGap = 250 * kMillisecond;
    static constexpr int64_t kUnit = 1000;

    static int64_t horizon_of(int64_t period) {
        return std::max(4 * period, static_cast<int64_t>(16 * kMillisecond));
    }

    Nanos pay(int64_t weight, Nanos cpu_clock, int64_t horizon) {
        if (last_clock_ != 0) {
            debt_ = std::min(debt_ + static_cast<int64_t>(cpu_clock - last_clock_) - weight,
                             3 * horizon);
        }
        last_clock_ = cpu_clock;
        return static_cast<Nanos>(weight);
    }

    Nanos last_clock_;
    int64_t debt_;
};

} // namespace clrscope::agent
