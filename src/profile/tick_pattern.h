#pragma once

// Finds out from the times of samples whether work repeats in step with the kernel's tick. The
// tick then meets the same few moments of each cycle, however long the recording is.

#include "base/clock.h"

#include <span>

namespace clrscope::profile {

// Samples of one kind have the same stack, but for the last kind, which is all the rest.
constexpr uint8_t kTickKinds = 9;

struct TickSample {
    Nanos time = 0;
    uint8_t kind = 0;
};

// How far a share of these samples can be off for that reason, from 0 to 1. It cannot see work that
// repeats with every tick.
double error_from_repetition(std::span<const TickSample> samples, Nanos tick);

// The same for work that does, from how many samples there are for its CPU time. Random work has
// one for each period; a loop in step is met on every round or on none.
double error_from_count(uint64_t samples, Nanos cpu, Nanos period);

} // namespace clrscope::profile
