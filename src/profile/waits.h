#pragma once

#include "profile/blocking.h"
#include "profile/history.h"

namespace clrscope::profile {

// Time in which a thread waited for a lock, a handle or a task. No two of a thread overlap.
struct Waited {
    Span span;
    ThreadId thread{};
    StackId stack = StackId::Empty; // ends in the waiting function
    Blocker blocker = Blocker::Monitor;
    uint32_t observations = 0; // of one from wall samples
    WaitEnd end = WaitEnd::Woken;
    uint64_t lock = 0;
    uint32_t holder = 0;
    StackId whole = StackId::Empty; // with the frames that only carry the wait out

    bool is_timed() const { return observations == 0; }
};

// Joins the waits that the runtime announced with those that only wall samples show, and gives
// the profile the samples of the metric `locks`.
std::vector<Waited> derive_waits(Profile& profile);

} // namespace clrscope::profile
