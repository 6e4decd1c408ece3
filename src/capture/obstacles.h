#pragma once

// States in which a process would be harmed by an attach, or would only seem to hang.

#include "capture/target.h"

namespace clrscope::capture {

// Of a thread. Zero if nothing traces it.
pid_t tracer_of(pid_t tid);
// As in "gdb (pid 12)".
std::string process_label(pid_t pid);

struct Obstacle {
    std::string label;   // a word or two
    std::string message; // the cause and the next step
};

// It does not touch the process.
std::optional<Obstacle> find_obstacle(const Target& target);

} // namespace clrscope::capture
