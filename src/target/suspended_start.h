#pragma once

// A runtime can be told to wait for a diagnostic tool before it runs the program.

#include "os/process.h"

namespace clrscope::target {

bool waits_to_start(const os::Process& target);
[[noreturn]] void reject_waiting(const os::Process& target);

// Does what that tool would, on each port that no other tool has.
void let_start(const os::Process& target);

} // namespace clrscope::target
