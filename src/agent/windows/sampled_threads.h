#pragma once

#include "agent/observed_cpu.h"
#include "agent/signal/limits.h"
#include "agent/system/thread_list.h"

namespace clrscope::agent {

struct SampledThread {
    std::atomic<bool> is_on; // what follows is set before this
    ThreadHandle thread;
    Nanos clock;
    Nanos moved_at;         // when that was last seen to change
    Nanos last_step;        // by how much it changed then
    bool was_blocked;       // in a look of the last round
    uint32_t blocked_looks; // in a row
    Address last_pc;
    Address last_sp;
    ObservedCpu cpu;
    // Its last look inside a system call got CPU time.
    std::atomic<bool> works_in_calls;
};

// The part of a Sampler that only Windows has.
struct SampledThreads {
    std::array<SampledThread, kMostThreads> threads;
};

} // namespace clrscope::agent
