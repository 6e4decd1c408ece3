#pragma once

// Where the stack of a thread lies.

#include "base/memory.h"

namespace clrscope::agent {

// Call it on a thread of the agent, before the others.
void learn_thread_stacks();

// The bytes below the caller's frame, or UINT64_MAX if that is not known. It calls nothing.
uint64_t room_on_own_stack();
// The lowest address that the calling thread, whose id this is, may use.
Address end_of_own_stack(int tid);

} // namespace clrscope::agent
