#pragma once

#include "base/clock.h"

#include <atomic>
#include <optional>

namespace clrscope::agent {

// When the runtime has the program stopped, which is when objects move.
class Suspensions {
public:
    void starting() {
        since_ = monotonic_now();
        ++started_;
    }

    // One that was under way as the agent came has no start.
    void ended() {
        uint64_t ended = ended_.load();
        if (ended < started_.load() && ended_.compare_exchange_strong(ended, ended + 1)) {
            total_ += elapsed(since_.load(), monotonic_now());
        }
    }

    // The number of the period between two suspensions, and nothing during one. As long as it is
    // the same, no object has moved.
    std::optional<uint64_t> running_epoch() const {
        const uint64_t ended = ended_.load();
        return started_.load() == ended ? std::optional(ended) : std::nullopt;
    }

    // The part in which all threads stand still. These two come under the runtime's lock.
    void all_stopped() { stops_ = stops_.load() | 1U; }
    void restarting() { stops_ = (stops_.load() | 1U) + 1; }

    // As `running_epoch`, for a thread that may be running while the others are being stopped or
    // restarted.
    std::optional<uint64_t> unmoved() const {
        const uint64_t stops = stops_.load();
        return stops % 2 == 0 ? std::optional(stops) : std::nullopt;
    }

    Nanos latest_start() const { return since_.load(); }
    Nanos total() const { return total_.load(); }

private:
    std::atomic<uint64_t> started_{0};
    std::atomic<uint64_t> ended_{0};
    std::atomic<uint64_t> stops_{0};
    std::atomic<Nanos> since_{0};
    std::atomic<Nanos> total_{0};
};

} // namespace clrscope::agent
