#pragma once

// The two functions that hooked methods call, and every thread's counts. Hooked code can run long
// after its recording, so all this is for good, and each recording is an epoch of its own.

#include "agent/calls/thread_calls.h"
#include "base/sync.h"

namespace clrscope::agent::hooks {

uint64_t enter(uint64_t mark);
void leave(uint64_t ticket);

// False if another recording has the hooks.
bool claim();
void release();

// What a method passes to `enter` in this epoch.
uint64_t mark_of(uint32_t hook);
// Of one call of both, measured on the calling thread.
uint64_t cost_in_picoseconds();
// Calls on threads that got no memory for their counts.
uint64_t lost_calls();
// Ends the counting, and returns the time on the hooks' clock.
Nanos switch_off();

class Reader {
public:
    virtual void read(int tid, ThreadCalls& calls, bool has_ended) = 0;

protected:
    ~Reader() = default;
};

// A thread that has ended is read once.
void read_threads(Reader& reader, bool only_ended);

} // namespace clrscope::agent::hooks
