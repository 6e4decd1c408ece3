#pragma once

#include "gc/memory.h"

#include <atomic>

namespace clrscope::gc {

// Which parts of the heap take memory. The others read as zeros, or fault.
class Residence {
public:
    static constexpr size_t kUnit = 64 * kKiB;

    // `table` is zeroed, with a byte for each unit from `start` on.
    Residence(Address table, Address start) : states_(table - start / kUnit) {}

    uint64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }
    // What `claim` would add.
    uint64_t missing(Range range) const;
    // False if the system refuses. `bound` is where the range's space ends.
    bool claim(Range range, Address bound);
    // Gives back the whole units in a free range, but for the first `allowance` bytes of them,
    // which it lessens.
    void release(Range range, uint64_t& allowance);

private:
    enum class State : uint8_t { Closed, Open, Resident };

    State& state(Address address) const { return at<State>(states_ + address / kUnit); }

    Address states_;
    std::atomic<uint64_t> bytes_ = 0;
};

} // namespace clrscope::gc
