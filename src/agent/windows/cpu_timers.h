#pragma once

#include "agent/system/interrupter.h"
#include "agent/system/wakeup.h"
#include "base/pages.h"

namespace clrscope::agent {

// A thread that looks, at the sampling rate, at each thread that may be running. Calls must not
// overlap.
class CpuTimers {
public:
    // With a rate of zero there is no such thread.
    CpuTimers(Sampler& sampler, Interrupter& interrupter, size_t session, uint32_t rate);
    ~CpuTimers();

    explicit operator bool() const { return !is_on() || thread_; }
    bool is_on() const { return sampler_->timer_period != 0; }
    static wire::CpuSource source() { return wire::CpuSource::SamplerThread; }
    Nanos period() const { return sampler_->timer_period; }
    Nanos own_cpu() const;
    static std::string_view shortfall() { return ""; }
    const CpuGaps& gaps() const { return gaps_; }

    // Around the time in which samples are taken. The second returns once none is under way.
    void begin() { began_at_ = monotonic_now(); }
    void end();

    void start(uint32_t index, ThreadHandle thread);
    void stop(uint32_t index);

    // These serve the signals of Linux.
    void mark_as_managed(uint32_t) {}
    void prepare_review() {}
    void review(uint32_t, bool) {}

private:
    static void run(void* self);
    void round(Nanos now, Nanos interval);
    // False if it has been idle for long.
    bool read_clock_of(SampledThread& thread, Nanos now) const;
    void sample(const Interrupter::Turn& turn, uint32_t index, Nanos now, Nanos interval);
    Nanos weigh(SampledThread& thread, const Look& look, Nanos now, Nanos interval) const;

    Sampler* sampler_;
    Pages<std::array<uint8_t, Sampler::kLargestStackCopy>> copy_;
    std::atomic<uint32_t> used_{0};
    std::atomic<Nanos> began_at_{0};
    uint64_t rounds_ = 0;
    uint32_t resting_ = 0; // threads, in the last round
    CpuGaps gaps_;
    Timer timer_;
    Wakeup ending_;
    OwnedHandle thread_;
};

} // namespace clrscope::agent
