#pragma once

// The stacks of other threads, from the C library's record of each.

#include "agent/thread_stacks.h"

namespace clrscope::agent {

struct StackExtent {
    Address low = 0; // above its guard
    Address high = 0;

    uint64_t size() const { return high - low; }
};

// Nothing if it is not known, as for the first thread, whose stack grows as needed.
std::optional<StackExtent> stack_of_thread(int tid, Memory& memory);

} // namespace clrscope::agent
