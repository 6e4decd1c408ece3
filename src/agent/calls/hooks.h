#pragma once

// The two functions that hooked methods call, and every thread's counts. Hooked code can run long
// after its recording, so all this is for good, and each recording is an epoch of its own.

#include "agent/calls/thread_calls.h"
#include "agent/signal/sampler.h"
#include "base/sync.h"

namespace clrscope::agent::hooks {

// See clr::HookedBody.
uint64_t enter(uint64_t mark);
void leave(uint64_t ticket);

// False if another recording has the hooks. The sampler's session is woken for a hook that must go.
bool claim(const Sampler& sampler);
void release();

// What a method passes to `enter` in this epoch.
uint64_t mark_of(uint32_t hook);
// A method that had a hooked one inlined has been compiled again.
void note_inliner();
// A hook that a deep recursion cannot afford stops counting, and its thread waits until it is out.
enum class State : uint8_t { Counting, MustGo, Gone };
bool must_any_go();
State state_of(uint32_t hook);
void set_gone(uint32_t hook);

// Of one call of both, measured on the calling thread.
uint64_t cost_in_picoseconds();
// Calls on threads that got no memory for their counts.
uint64_t lost_calls();
// On the hooks' clock.
Nanos now();

class Reader {
public:
    virtual void read(int tid, ThreadCalls& calls, bool has_ended) = 0;

protected:
    ~Reader() = default;
};

// A thread that has ended is read once.
void read_threads(Reader& reader, bool only_ended);

} // namespace clrscope::agent::hooks
