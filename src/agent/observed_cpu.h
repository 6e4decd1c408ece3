#pragma once

#include "base/clock.h"

#include <algorithm>

namespace clrscope::agent {

// Divides one thread's CPU clock among looks at that thread, which come at times of their own. A
// look stands for the time since the last one, but shows only that the thread could run.
//
// In user mode the thread runs, or waits for a CPU. So such looks get their time, for as long as
// the clock keeps up with it. In a system call the thread may also be blocked, so such a look gets
// only what the others have left of the clock. `slack` is how far the clock can lag.
//
// Zeroed memory is a thread without samples.
class ObservedCpu {
public:
    void add_to_clock(Nanos used) { balance_ = std::min(balance_ + signed_time(used), kMostOwed); }

    Nanos weigh_in_user_mode(Nanos interval, Nanos slack) {
        // Time that no look has met is paid back here, where it was at least not spent waiting.
        const Nanos wanted =
            balance_ > kCatchesUpFrom * signed_time(slack) ? 2 * interval : interval;
        return pay(wanted, balance_ + signed_time(slack));
    }

    Nanos weigh_in_system_call(Nanos interval, Nanos slack) {
        return pay(interval, balance_ - kChanceBalance * signed_time(slack));
    }

private:
    // Beyond this it stays unsampled, rather than go to stacks that did not spend it.
    static constexpr int64_t kMostOwed = 250 * kMillisecond;
    // In units of the slack. Short bursts are met more or less often by chance.
    static constexpr int64_t kChanceBalance = 3;
    static constexpr int64_t kCatchesUpFrom = 5;

    static int64_t signed_time(Nanos time) { return static_cast<int64_t>(time); }

    Nanos pay(Nanos wanted, int64_t most) {
        const int64_t weight = std::clamp<int64_t>(most, 0, signed_time(wanted));
        balance_ -= weight;
        return static_cast<Nanos>(weight);
    }

    int64_t balance_;
};

} // namespace clrscope::agent
