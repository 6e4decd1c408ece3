#pragma once

#include "agent/linux/perf_events.h"
#include "agent/system/interrupter.h"
#include "agent/system/self_memory.h"
#include "agent/system/thread_list.h"
#include "base/pages.h"

namespace clrscope::agent {

// What makes the kernel signal a thread as it uses CPU time. A POSIX timer fires on the kernel's
// tick, and its signal comes on the way back to user mode, so it interrupts no system call. Work
// can be in step with the tick, so a perf event takes over user mode wherever one is allowed.
// Calls must not overlap.
class CpuTimers {
public:
    // With a rate of zero no thread gets a timer.
    CpuTimers(Sampler& sampler, Interrupter& signals, size_t session, uint32_t rate);
    ~CpuTimers();
    explicit operator bool() const { return timers_ && memory_; }
    bool is_on() const { return sampler_->timer_period != 0; }

    wire::CpuSource source() const;
    Nanos period() const;
    // Of a thread that takes the samples. Here that is the sampled one, whose time is the
    // program's.
    static Nanos own_cpu() { return 0; }
    // Why no perf events are used, or nothing.
    std::string_view shortfall() const { return shortfall_; }
    const CpuGaps& gaps() const { return gaps_; }

    // Around the time in which samples are taken. The second returns once none is under way.
    void begin() const { publish_sampler(session_, *sampler_); }
    void end() const { withdraw_sampler(session_); }

    void start(uint32_t index, ThreadHandle thread);
    // Before the thread runs managed code. It is then not sampled on its signal stack, which the
    // runtime uses for faults.
    void mark_as_managed(uint32_t index);
    void stop(uint32_t index);
    // For each batch. The first can wait for another session, so no lock may be held; the second
    // takes the end of the indices that are in use.
    void prepare_review();
    void review(uint32_t end, bool has_any_exited);

private:
    enum class Stage : uint8_t {
        Off,
        Waiting, // for the thread to run, which shows how much of its small stack it needs
        Ticking, // likewise: an idle thread needs no perf event
        Paused,  // a perf event would cost too much
        Complete,
    };
    struct Timer {
        Stage stage;
        int tid;
        int id;
        int signal; // zero while there is no timer
        Nanos first_cpu;
        bool is_managed;
        SwitchCount first_count = {};
    };

    void advance(uint32_t index);
    void start_ticks(uint32_t index);
    void consider_perf_event(uint32_t index, Nanos cpu);
    void start_perf_event(uint32_t index);
    void close_perf_event(uint32_t index);
    void follow_pause(uint32_t index);
    void set_signal(uint32_t index, int signal);
    void move_from_taken_signal(uint32_t index, int signal);
    void follow_signals(const Interrupter::Numbers& numbers, uint32_t end);

    Sampler* sampler_;
    Interrupter* signals_;
    size_t session_;
    Interrupter::Numbers numbers_;
    Interrupter::Numbers checked_; // for the next review
    bool needs_signal_stack_ = false;
    PerfEvents perf_events_;
    SelfMemory memory_;
    Pages<std::array<Timer, kMostThreads>> timers_;
    std::string_view shortfall_;
    int64_t signal_budget_;
    uint32_t next_reviewed_ = 0;
    CpuGaps gaps_;
};

} // namespace clrscope::agent
