#include "agent/signal/linux/sample_weight.h"

#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace clrscope::agent {
namespace {

// The kernel sets a perf event's timer whenever its thread gets or leaves a CPU, which takes about
// 3 µs in a virtual machine. A thread may do so once in this much of its CPU time.
constexpr Nanos kCpuForFreeSwitch = kMillisecond / 2;
// Beyond that, all threads together may do so 2,000 times a second, with a second's worth at once.
constexpr Nanos kTimeForPaidSwitch = kSecond / 2000;
constexpr Nanos kReviewInterval = 32 * kMillisecond;
constexpr Nanos kShortestPause = 5 * kSecond;
// By chance, so many in a row are missed once in 20,000 samples.
constexpr uint64_t kMostTicksMissed = 10;

// At random, within `spread` around `mean`.
Nanos jittered(Nanos mean, Nanos spread) {
    return mean - spread / 2 + random_below(spread, 0);
}

uint64_t own_switches() {
    rusage usage;
    return syscall(SYS_getrusage, RUSAGE_THREAD, &usage) == 0
               ? static_cast<uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw)
               : 0;
}

uint64_t excess_switches(const SwitchCount& from, const SwitchCount& to) {
    return elapsed(elapsed(from.cpu, to.cpu) / kCpuForFreeSwitch,
                   elapsed(from.switches, to.switches));
}

// False if the process has had more than it is allowed.
bool pay_for_switches(Sampler& sampler, uint64_t count, Nanos now) {
    const Nanos until =
        std::max(sampler.switches_paid_until.load(), now) + count * kTimeForPaidSwitch;
    sampler.switches_paid_until = std::min(until, now + 2 * kSecond);
    return until <= now + kSecond;
}

// It may not have been closed yet.
void resume_perf_event(SampledThread& thread) {
    thread.perf_paused_at = 0;
    syscall(SYS_ioctl, thread.perf_fd.load(), PERF_EVENT_IOC_ENABLE, 0);
}

} // namespace

// A tick that hits the thread stands for one tick of its time. Beside a perf event, which takes
// the samples in user mode, only the ticks in the kernel count.
Nanos on_tick(const Sampler& sampler, SampledThread& thread) {
    const auto advance = [](Nanos& last, CpuClock clock) {
        const Nanos passed = elapsed(last, read_clock(thread_clock(0, clock)));
        last += passed;
        return passed;
    };
    Nanos passed = advance(thread.last_ticks, CpuClock::Ticks);
    if (thread.perf_fd >= 0) {
        const Nanos in_user_mode = advance(thread.last_user_ticks, CpuClock::UserTicks);
        passed = thread.is_sampled_by_perf() ? elapsed(in_user_mode, passed) : passed;
    }
    if (sampler.timer_period == sampler.tick) {
        return passed;
    }
    // Even distances would put samples in step with work that repeats.
    Nanos weight = 0;
    for (thread.until_tick_sample -= static_cast<int64_t>(passed); thread.until_tick_sample < 0;
         weight += sampler.timer_period) {
        thread.until_tick_sample +=
            static_cast<int64_t>(jittered(sampler.timer_period, sampler.timer_period));
    }
    return weight;
}

// Overflows can use up credit without a signal each, and the event would then stop for good. So
// its last signal rounds the count up, which gives back no more than was missed.
Nanos on_perf_signal(const Sampler& sampler, SampledThread& thread, bool is_last) {
    const Nanos period = thread.perf_period;
    if (++thread.perf_signals == kPerfCredit / 2 || is_last) {
        thread.perf_signals = 0;
        // No work can stay in step with a period that keeps changing.
        thread.perf_period = jittered(sampler.perf_period, sampler.perf_period / 5);
        syscall(SYS_ioctl, thread.perf_fd.load(), PERF_EVENT_IOC_PERIOD, &thread.perf_period);
        syscall(SYS_ioctl, thread.perf_fd.load(), PERF_EVENT_IOC_REFRESH, kPerfCredit / 2);
    }
    if (thread.perf_paused_at != 0) {
        // A refresh has started it again.
        syscall(SYS_ioctl, thread.perf_fd.load(), PERF_EVENT_IOC_DISABLE, 0);
        return 0;
    }
    return period;
}

Nanos weigh_sample(Sampler& sampler, SampledThread& thread, bool is_perf, Nanos period, Nanos cpu) {
    if (is_perf) {
        return thread.ledger.weigh_in_user_mode(period, cpu);
    }
    const bool is_in_kernel = thread.is_sampled_by_perf();
    Nanos weight = is_in_kernel ? thread.ledger.weigh_in_kernel(period, cpu)
                                : thread.ledger.weigh(period, cpu, 3 * sampler.timer_period);
    // On a busy machine a thread can run between ticks alone. This stack did not spend that time.
    if (thread.perf_paused_at != 0 && weight > kMostTicksMissed * period) {
        weight = period;
        thread.is_missed_by_ticks = true;
        resume_perf_event(thread);
    }
    (is_in_kernel ? sampler.kernel_tick_cpu : sampler.tick_cpu) += weight;
    return weight;
}

bool is_perf_event_too_costly(const SwitchCount& from, const SwitchCount& to) {
    return excess_switches(from, to) * kTimeForPaidSwitch > elapsed(from.time, to.time);
}

// Over the budget, the threads that switch most for their CPU time go back to ticks. Those serve
// requests, which come at any moment. A loop at a fixed rate switches far less, and keeps its
// event.
void review_perf_event(Sampler& sampler, SampledThread& thread, Nanos cpu, Nanos now) {
    const Nanos paused_at = thread.perf_paused_at;
    if (!sampler.may_pause_perf || (thread.perf_fd < 0 && paused_at == 0) ||
        thread.is_missed_by_ticks || cpu - thread.reviewed.cpu < kReviewInterval) {
        return;
    }
    const SwitchCount count{now, cpu, own_switches()};
    const SwitchCount last = std::exchange(thread.reviewed, count);
    if (last.cpu == 0) {
        return;
    }
    const uint64_t excess = excess_switches(last, count);
    if (paused_at != 0) {
        if (excess == 0 ||
            (elapsed(paused_at, now) > kShortestPause && sampler.switches_paid_until.load() < now &&
             !is_perf_event_too_costly(last, count))) {
            resume_perf_event(thread);
        }
    } else if (excess != 0) {
        const auto own = static_cast<uint32_t>((count.switches - last.switches) * kReviewInterval /
                                               (cpu - last.cpu));
        const uint32_t usual = sampler.usual_switches;
        sampler.usual_switches = (usual * 7 + own) / 8;
        if (!pay_for_switches(sampler, excess, now) && own >= usual * 3 / 4) {
            thread.perf_paused_at = now;
            syscall(SYS_ioctl, thread.perf_fd.load(), PERF_EVENT_IOC_DISABLE, 0);
        }
    }
}

} // namespace clrscope::agent
