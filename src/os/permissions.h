#pragma once

// What the system lets a process do.

#include "os/process.h"

namespace clrscope::os {

struct Refusal {
    std::string cause;           // a clause, with a capital unless it starts with a name
    std::string fix;             // a sentence
    bool spares_runtime = false; // the runtime's own dump writer is still allowed
};

// How often a second the kernel's tick comes.
uint64_t tick_rate();
// Nothing if the process can sample itself between ticks.
std::optional<Refusal> why_only_ticks(const Process& process);
// Nothing if clrscope can stop another process and read it.
std::optional<Refusal> why_no_tracing();
std::optional<Refusal> refusal_by_yama(long scope, bool may_trace_any);

} // namespace clrscope::os
