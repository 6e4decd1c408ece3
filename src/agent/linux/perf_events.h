#pragma once

#include "base/clock.h"
#include "base/fd.h"

#include <string_view>

namespace clrscope::agent {

// Opens the perf events that signal a thread after so much of its CPU time, whenever the kernel's
// tick comes. They fire in user mode only: one that fired in the kernel would interrupt system
// calls.
class PerfEvents {
public:
    PerfEvents();

    // Why this process cannot have any, or nothing.
    static std::string_view obstacle();

    // It is not running yet. Empty if the thread gets none.
    Fd open(int tid, Nanos period, int signal);
    void close(Fd event);

private:
    uint64_t descriptor_limit_;
    uint64_t count_ = 0;
};

} // namespace clrscope::agent
