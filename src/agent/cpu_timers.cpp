#include "agent/cpu_timers.h"

#include "agent/proc_file.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace clrscope::agent {
namespace {

Nanos kernel_tick() {
    timespec resolution{};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return std::max(to_nanos(resolution), kMillisecond);
}

uint64_t limit_of(int resource) {
    rlimit limit{};
    getrlimit(resource, &limit);
    return std::min<uint64_t>(limit.rlim_cur, INT32_MAX);
}

// Timers and queued signals count against a limit that the user's processes share. The runtime
// needs room in it to stop threads for a collection, so a session takes a quarter of what is free.
int64_t signal_budget() {
    constexpr std::string_view kLabel = "SigQ:";
    std::array<char, 4096> buffer{};
    const std::string_view status = read_small_file("/proc/self/status", buffer);
    const size_t at = status.find(kLabel);
    const int64_t queued =
        at == std::string_view::npos ? 0 : std::strtol(&buffer[at + kLabel.size()], nullptr, 10);
    return (static_cast<int64_t>(limit_of(RLIMIT_SIGPENDING)) - queued) / 4;
}

} // namespace

CpuTimers::CpuTimers(Sampler& sampler, size_t session, uint32_t rate)
    : sampler_(&sampler), session_(session), tick_(kernel_tick()), signal_budget_(signal_budget()) {
    if (rate == 0) {
        return;
    }
    const Nanos wanted = kSecond / rate;
    sampler.timer_period = std::max(wanted, tick_);
    if (wanted + wanted / 100 < tick_) {
        shortfall_ = try_perf(wanted);
    }
}

std::string_view CpuTimers::try_perf(Nanos period) {
    // A filter may answer an unexpected system call by killing the process.
    if (prctl(PR_GET_SECCOMP) != 0) {
        return "perf events are not tried under a seccomp filter";
    }
    // Slightly short, or the tick would always meet the same moment of our own handler.
    sampler_->perf_period = period - period / 397;
    highest_fd_ = std::min<uint64_t>(limit_of(RLIMIT_NOFILE) / 2, kHighestPerfFd);
    if (!Fd(open_perf_event(0))) {
        sampler_->perf_period = 0;
        return "perf events are not allowed here (see kernel.perf_event_paranoid)";
    }
    return {};
}

wire::CpuSource CpuTimers::source() const {
    return sampler_->perf_period != 0 ? wire::CpuSource::PerfAndTimer : wire::CpuSource::Timer;
}

Nanos CpuTimers::period() const {
    return sampler_->perf_period != 0 ? sampler_->perf_period : sampler_->timer_period;
}

int CpuTimers::open_perf_event(int tid) const {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.sample_period = sampler_->perf_period;
    attributes.disabled = 1;
    attributes.exclude_kernel = 1;
    attributes.exclude_hv = 1;
    return static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

// A thread that gets no event is sampled by its timer alone, at the tick rate.
void CpuTimers::start_perf_event(uint32_t index, int tid) {
    if (sampler_->perf_period == 0 || signal_budget_ <= kPerfCredit) {
        return;
    }
    Fd event(open_perf_event(tid));
    const f_owner_ex owner{F_OWNER_TID, tid};
    if (event && static_cast<uint64_t>(event.get()) <= highest_fd_ &&
        fcntl(event.get(), F_SETSIG, sampling_signal()) == 0 &&
        fcntl(event.get(), F_SETOWN_EX, &owner) == 0 && fcntl(event.get(), F_SETFL, O_ASYNC) == 0) {
        signal_budget_ -= kPerfCredit;
        sampler_->thread_of_fd[static_cast<size_t>(event.get())] = static_cast<uint16_t>(index);
        sampler_->threads[index].perf_fd = event.release();
    }
}

// Spread evenly over the period, so that short threads get their share.
Nanos CpuTimers::first_expiry() {
    const Nanos period = sampler_->timer_period;
    return period == tick_ ? 1 : 1 + ((mix_bits(++started_) * (period / 4)) >> 30U);
}

int CpuTimers::start(uint32_t index, int tid) {
    SampledThread& thread = sampler_->threads[index];
    thread.perf_fd = -1;
    thread.perf_signals = 0;
    thread.ledger = {};
    thread.bounds = {};

    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = sampling_signal();
    event.sigev_value = timer_value(session_, index);
    event._sigev_un._tid = tid;
    int timer = -1;
    if (signal_budget_ <= 0 ||
        syscall(SYS_timer_create, thread_clock(tid, CpuClock::Ticks), &event, &timer) != 0) {
        return -1;
    }
    --signal_budget_;
    start_perf_event(index, tid);
    const Nanos user = thread.perf_fd >= 0 ? read_clock(thread_clock(tid, CpuClock::UserTicks)) : 0;
    thread.last_ticks = elapsed(user, read_clock(thread_clock(tid, CpuClock::Ticks)));
    thread.rests_until = 0;
    thread.tid.store(tid);

    // At the tick rate the timer must fire on every tick, even one that is a little short.
    const Nanos period = sampler_->timer_period;
    const itimerspec schedule{to_timespec(period == tick_ ? tick_ / 4 : period),
                              to_timespec(first_expiry())};
    syscall(SYS_timer_settime, timer, 0, &schedule, nullptr);
    if (thread.perf_fd >= 0) {
        ioctl(thread.perf_fd, PERF_EVENT_IOC_REFRESH, kPerfCredit);
    }
    return timer;
}

void CpuTimers::stop(uint32_t index, int timer) {
    if (timer < 0) {
        return;
    }
    SampledThread& thread = sampler_->threads[index];
    thread.tid.store(0);
    syscall(SYS_timer_delete, timer);
    ++signal_budget_;
    if (thread.perf_fd >= 0) {
        // A child between fork and exec shares the event, so closing alone would not stop it.
        ioctl(thread.perf_fd, PERF_EVENT_IOC_DISABLE, 0);
        close(thread.perf_fd);
        signal_budget_ += kPerfCredit;
    }
}

} // namespace clrscope::agent
