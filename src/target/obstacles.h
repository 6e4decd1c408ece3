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

} // namespace clrscope::target
