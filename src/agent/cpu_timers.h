#pragma once

#include "agent/signal/sampler.h"

namespace clrscope::agent {

// What makes the kernel signal a thread as it uses CPU time. A POSIX timer fires on the kernel's
// tick, and its signal comes on the way back to user mode, so it interrupts no system call. For
// rates above the tick a perf event takes over user mode; one that fired in the kernel would
// interrupt system calls. Calls must not overlap.
class CpuTimers {
public:
    // With a rate of zero no thread gets a timer.
    CpuTimers(Sampler& sampler, size_t session, uint32_t rate);
    bool is_on() const { return sampler_->timer_period != 0; }

    wire::CpuSource source() const;
    Nanos period() const;
    // Why the rate is lower than asked, or nothing.
    std::string_view shortfall() const { return shortfall_; }

    // Returns the timer's id, or a negative number if the thread cannot be sampled.
    int start(uint32_t index, int tid);
    void stop(uint32_t index, int timer);

private:
    std::string_view try_perf(Nanos period);
    int open_perf_event(int tid) const;
    void start_perf_event(uint32_t index, int tid);
    Nanos first_expiry();

    Sampler* sampler_;
    size_t session_;
    Nanos tick_;
    std::string_view shortfall_;
    int64_t signal_budget_;
    uint64_t highest_fd_ = 0;
    uint64_t started_ = 0;
};

} // namespace clrscope::agent
