#pragma once

#include "base/clock.h"

namespace clrscope::wire {

// How long a thread waits at its throw for a dump. No collection can start meanwhile, so a client
// that hangs must not hold the program for long.
constexpr Nanos kLongestThrowHold = 5 * kSecond;

} // namespace clrscope::wire
