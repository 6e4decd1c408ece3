#pragma once

#include "agent/system/thread_list.h"

namespace clrscope::agent {

// Chooses the clock. Call it on a thread of the agent, before the others.
void check_thread_clocks();
// How much a thread's clock advances at once. Zero where cycles are counted.
Nanos step_of_thread_clocks();
// Never zero while the thread can be asked.
Nanos cpu_clock_of(const ThreadHandle& thread);

} // namespace clrscope::agent
