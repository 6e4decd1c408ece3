#pragma once

#include "base/page_size.h"
#include "gc/memory.h"

#include <atomic>

namespace clrscope::gc {

// Which parts of the heap take memory. The others read as zeros, or fault.
class Residence {
public:
    static constexpr size_t kUnit = 64 * kKiB;
    static_assert(kUnit % kLargestPage == 0);

    // `table` is zeroed, with a byte for each unit from `start` on.
    Residence(Address table, Address start) : states_(table - start / kUnit) {}

    uint64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

    // What `claim` would add.
    uint64_t missing(Range range) const {
        uint64_t bytes = 0;
        for (Address unit = round_down(range.start, kUnit); unit < range.end; unit += kUnit) {
            bytes += state(unit) != State::Resident ? kUnit : 0;
        }
        return bytes;
    }

    // False if the system refuses. `bound` is where the range's space ends.
    // A space is opened from its start on, in steps, and stays so.
    bool claim(Range range, Address bound) {
        constexpr size_t kStep = 8 * kMiB;
        for (Address unit = round_down(range.start, kUnit); unit < range.end; unit += kUnit) {
            if (state(unit) == State::Closed) {
                const Range opened{unit, std::min(round_up(range.end, kStep), bound)};
                if (!open_pages(opened)) {
                    return false;
                }
                std::fill(&state(opened.start), &state(opened.end), State::Open);
            }
            if (std::exchange(state(unit), State::Resident) != State::Resident) {
                bytes_.fetch_add(kUnit, std::memory_order_relaxed);
            }
        }
        return true;
    }

    // Gives back the whole units in a free range, but for the first `allowance` bytes of them,
    // which it lessens.
    void release(Range range, uint64_t& allowance) {
        const Range units = range.inner(kUnit);
        Range freed;
        for (Address unit = units.start; unit < units.end && state(unit) != State::Closed;
             unit += kUnit) {
            if (state(unit) != State::Resident) {
                continue;
            }
            if (allowance >= kUnit) {
                allowance -= kUnit;
                continue;
            }
            state(unit) = State::Open;
            bytes_.fetch_sub(kUnit, std::memory_order_relaxed);
            freed = {freed.empty() ? unit : freed.start, unit + kUnit};
        }
        discard(freed);
    }

private:
    enum class State : uint8_t { Closed, Open, Resident };

    State& state(Address address) const { return at<State>(states_ + address / kUnit); }

    Address states_;
    std::atomic<uint64_t> bytes_ = 0;
};

} // namespace clrscope::gc
