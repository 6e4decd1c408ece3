#include "gc/sweep/residence.h"

namespace clrscope::gc {

uint64_t Residence::missing(Range range) const {
    uint64_t bytes = 0;
    for (Address unit = round_down(range.start, kUnit); unit < range.end; unit += kUnit) {
        bytes += state(unit) != State::Resident ? kUnit : 0;
    }
    return bytes;
}

// A space is opened from its start on, in steps, and stays so.
bool Residence::claim(Range range, Address bound) {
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

void Residence::release(Range range, uint64_t& allowance) {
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
    discard_pages(freed);
}

} // namespace clrscope::gc
