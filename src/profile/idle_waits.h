#pragma once

#include "profile/blocking.h"
#include "profile/history.h"

namespace clrscope::profile {

struct IdleWaits {
    Spans spans;
    std::optional<StackId> stack; // of the one that took most time
};

// When a thread that runs a loop was waiting for its next piece of work. `function` is a pattern
// for a frame of that wait; if it is empty, the wait is inferred. `pauses` are those of the
// collector, in which every thread is blocked wherever it was.
IdleWaits find_idle_waits(const Profile& profile, Blocking& blocking, History::Samples blocked,
                          Span life, const Spans& pauses, const std::string& function);

} // namespace clrscope::profile
