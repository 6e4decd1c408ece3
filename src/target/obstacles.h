#pragma once

// States in which a process would be harmed by an attach, or would only seem to hang.

#include "os/process.h"

namespace clrscope::target {

struct Obstacle {
    std::string label;   // a word or two
    std::string message; // the cause and the next step
};

// It does not touch the process.
std::optional<Obstacle> find_obstacle(const os::Process& target);

// A runtime can be told to wait for a diagnostic tool before it runs the program.
bool waits_to_start(const os::Process& target);
[[noreturn]] void reject_waiting(const os::Process& target);

// Does what that tool would, on each port that no other tool has.
void let_start(const os::Process& target);

} // namespace clrscope::target
