#pragma once

#include "agent/own_process.h"
#include "base/processor.h"
#include "base/sync.h"

namespace clrscope::agent {

// Nanoseconds from the processor's counter, at half the cost of the kernel's clock, wherever the
// kernel trusts that counter too.
class HookClock {
public:
    void calibrate() {
        if (scale_ != 0 || !is_counter_trusted()) {
            return;
        }
        const Reading first = read_both();
        sleep_for(3 * kMillisecond);
        const Reading second = read_both();
        origin_ = first.ticks;
        scale_ = static_cast<uint64_t>((Wide{second.time - first.time} << 32U) /
                                       (second.ticks - first.ticks));
    }

    Nanos now() const {
        return scale_ != 0 ? static_cast<Nanos>((Wide{read_counter() - origin_} * scale_) >> 32U)
                           : monotonic_now();
    }

private:
    __extension__ using Wide = unsigned __int128;
    struct Reading {
        uint64_t ticks;
        Nanos time;
    };

    // Of a few tries, the one that was least interrupted.
    static Reading read_both() {
        Reading best{};
        uint64_t narrowest = UINT64_MAX;
        for (int round = 0; round < 8; ++round) {
            const uint64_t before = read_counter();
            const Nanos time = monotonic_now();
            if (const uint64_t width = read_counter() - before; width < narrowest) {
                narrowest = width;
                best = {before + width / 2, time};
            }
        }
        return best;
    }

    uint64_t origin_ = 0;
    uint64_t scale_ = 0;
};

} // namespace clrscope::agent
