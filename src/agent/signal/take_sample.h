#pragma once

#include "agent/signal/sampler.h"

namespace clrscope::agent {

// Walks the interrupted stack as far as the cached rules go and queues it, with a copy of the
// rest of the stack if they run out. It reads no code and no table.
void take_sample(Sampler& sampler, QueuedSample sample, const ucontext_t& context,
                 Address stack_top);

} // namespace clrscope::agent
