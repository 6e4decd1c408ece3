#pragma once

// Alternate signal stacks for native threads. Their own stacks can be too small for the frame that
// the kernel pushes for a signal, and the process then dies.

#include <sys/ucontext.h>

namespace clrscope::agent {

void prepare_signal_stacks();

// In a handler. Gives the calling thread a stack if it has none, from the handler's return on and
// for good. Returns whether it has one from here. The owner of any other may keep data on it while
// it runs elsewhere, as the runtime does during a fault, and a signal there would overwrite that.
bool provide_signal_stack(ucontext_t& context, int tid);

// Frees the stacks of threads that have exited. Not for a handler.
void free_unused_signal_stacks();

} // namespace clrscope::agent
