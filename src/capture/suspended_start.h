#pragma once

// A runtime can be told to wait for a diagnostic tool before it runs the program.

#include "capture/target.h"

namespace clrscope::capture {

bool waits_to_start(const Target& target);
[[noreturn]] void reject_waiting(const Target& target);

// Does what that tool would, on each port that no other tool has.
void let_start(const Target& target);

} // namespace clrscope::capture
