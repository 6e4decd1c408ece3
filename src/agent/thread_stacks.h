#pragma once

// Where the stack of a thread lies, from the C library's record of that thread.

#include "base/memory.h"

namespace clrscope::agent {

struct StackExtent {
    Address low = 0; // above its guard
    Address high = 0;

    uint64_t size() const { return high - low; }
};

// Finds the stack's place in that record. Call it on a thread of the agent, before the others.
void learn_thread_stacks();

// Nothing if it is not known, as for the first thread, whose stack grows as needed.
std::optional<StackExtent> stack_of_thread(int tid, Memory& memory);

// The bytes below the caller's frame, or UINT64_MAX if that is not known. It calls nothing.
uint64_t room_on_own_stack();

} // namespace clrscope::agent
