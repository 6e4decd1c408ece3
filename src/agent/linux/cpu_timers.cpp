#include "agent/system/cpu_timers.h"

#include "agent/linux/proc_file.h"
#include "agent/linux/thread_stacks.h"
#include "agent/signal/linux/sample_weight.h"
#include "agent/signal/linux/signal_stack.h"
#include "base/system_calls.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace clrscope::agent {
namespace {

// A thread's first signal comes on its own stack, and only then can it get an alternate one. So it
// is signalled only if it has never been this near the end of that stack.
constexpr uint64_t kStackReserve = uint64_t{32} << 10U;
// A smaller stack is judged only once its thread has been seen to work.
constexpr uint64_t kLargeStack = uint64_t{1} << 20U;
// Of a managed thread that announces itself, near the top of its stack.
constexpr uint64_t kRoomOfNewThread = uint64_t{96} << 10U;
constexpr Nanos kLeastWork = kMillisecond / 5;
// Reading a clock costs a system call, so idle threads take turns.
constexpr uint32_t kClocksPerReview = 32;

Nanos kernel_tick() {
    timespec resolution{};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return std::max(to_nanos(resolution), kMillisecond);
}

// Timers and queued signals count against a limit that the user's processes share. The runtime
// needs room in it to stop threads for a collection, so a session takes a quarter of what is free.
int64_t signal_budget() {
    rlimit limit{};
    getrlimit(RLIMIT_SIGPENDING, &limit);
    return (static_cast<int64_t>(std::min<uint64_t>(limit.rlim_cur, INT32_MAX)) -
            static_cast<int64_t>(TaskStatus(getpid()).number_after("SigQ:", 10))) /
           4;
}

// A stack starts as zeros, and every call leaves a return address on it.
bool has_reserve(const StackExtent& stack, Memory& memory) {
    std::array<uint8_t, kSmallestPage> page{};
    for (Address at = stack.low; at < stack.low + kStackReserve; at += kSmallestPage) {
        if (memory.read_some(at, page) != kSmallestPage || std::ranges::max(page) != 0) {
            return false;
        }
    }
    return true;
}

// Such a thread would get the signal from sigwait or a signalfd, as if it were the program's.
bool reads_signal_itself(int tid, int signal) {
    std::array<char, 32> call{};
    // While it waits, the signal is not shown as blocked.
    return signal != 0 &&
           (((TaskStatus(tid).number_after("SigBlk:", 16) >> (signal - 1)) & 1U) != 0 ||
            (!read_task_file(tid, "syscall", call).empty() &&
             leading_number(call.data()) == SYS_rt_sigtimedwait));
}

} // namespace

CpuTimers::CpuTimers(Sampler& sampler, Interrupter& signals, size_t session, uint32_t rate)
    : sampler_(&sampler), signals_(&signals), session_(session), signal_budget_(signal_budget()) {
    if (rate == 0) {
        return;
    }
    const Nanos wanted = kSecond / rate;
    sampler.tick = kernel_tick();
    sampler.timer_period = wanted > sampler.tick + sampler.tick / 100 ? wanted : sampler.tick;
    sampler.may_pause_perf = wanted + wanted / 100 >= sampler.tick;
    shortfall_ = PerfEvents::obstacle();
    sampler.perf_period = shortfall_.empty() ? wanted : 0;
    numbers_ = signals.check(false);
}

CpuTimers::~CpuTimers() {
    free_unused_signal_stacks();
}

wire::CpuSource CpuTimers::source() const {
    return sampler_->perf_period != 0 ? wire::CpuSource::PerfAndTimer : wire::CpuSource::Timer;
}

Nanos CpuTimers::period() const {
    return sampler_->perf_period != 0 ? sampler_->perf_period : sampler_->timer_period;
}

void CpuTimers::start(uint32_t index, ThreadHandle thread) {
    const int tid = thread.tid;
    (*timers_)[index] = {Stage::Waiting, tid, -1, 0, read_clock(thread_clock(tid, CpuClock::Exact)),
                         false};
    sampler_->threads[index].perf_fd = -1;
    sampler_->threads[index].has_signal_stack = false;
    const auto stack = stack_of_thread(tid, memory_);
    const bool is_own = tid == ask_own_tid();
    const bool has_room = !stack || (is_own && room_on_own_stack() >= kRoomOfNewThread) ||
                          (stack->size() >= kLargeStack && has_reserve(*stack, memory_));
    if (has_room && (is_own || !reads_signal_itself(tid, numbers_.usual))) {
        start_ticks(index);
    }
}

// Takes a thread to its next stage if it has worked.
void CpuTimers::advance(uint32_t index) {
    Timer& timer = (*timers_)[index];
    const Nanos cpu = read_clock(thread_clock(timer.tid, CpuClock::Exact));
    if (elapsed(timer.first_cpu, cpu) < kLeastWork) {
        return;
    }
    if (timer.stage == Stage::Waiting) {
        if (reads_signal_itself(timer.tid, numbers_.usual)) {
            timer.first_cpu = cpu;
            return;
        }
        const auto stack = stack_of_thread(timer.tid, memory_);
        if (stack && !has_reserve(*stack, memory_)) {
            timer.stage = Stage::Off;
            gaps_.small_stacks += has_exited(timer.tid) ? 0 : 1;
            return;
        }
        start_ticks(index);
    }
    if (timer.stage == Stage::Ticking) {
        consider_perf_event(index, cpu);
    }
}

// A thread that has ever had a perf event stays a little slower to switch.
void CpuTimers::consider_perf_event(uint32_t index, Nanos cpu) {
    constexpr Nanos kShortestCount = 10 * kMillisecond;
    Timer& timer = (*timers_)[index];
    const Nanos now = monotonic_now();
    if (elapsed(timer.first_count.time, now) < kShortestCount) {
        return;
    }
    const TaskStatus status(timer.tid);
    const SwitchCount count{now, cpu,
                            status.number_after("\nvoluntary_ctxt_switches:", 10) +
                                status.number_after("\nnonvoluntary_ctxt_switches:", 10)};
    if (timer.first_count.time == 0) {
        timer.first_count = count;
    } else if (is_perf_event_too_costly(timer.first_count, count)) {
        timer.stage = Stage::Paused;
        sampler_->threads[index].perf_paused_at = now;
    } else {
        start_perf_event(index);
    }
}

void CpuTimers::start_ticks(uint32_t index) {
    Timer& timer = (*timers_)[index];
    SampledThread& thread = sampler_->threads[index];
    thread.last_ticks = read_clock(thread_clock(timer.tid, CpuClock::Ticks));
    // Spread evenly over the period, so that short threads get their share.
    thread.until_tick_sample = static_cast<int64_t>(random_below(sampler_->timer_period, index));
    thread.rests_until = 0;
    thread.reviewed = {};
    thread.perf_paused_at = 0;
    thread.is_missed_by_ticks = false;
    thread.ledger = {};
    thread.bounds = {};
    thread.tid.store(timer.tid);
    set_signal(index, numbers_.usual);
    if (timer.signal == 0) {
        timer.stage = Stage::Off;
        gaps_.without_timer += has_exited(timer.tid) ? 0 : 1;
        return;
    }
    timer.stage = sampler_->perf_period != 0 ? Stage::Ticking : Stage::Complete;
    if (timer.stage == Stage::Ticking && !sampler_->may_pause_perf) {
        start_perf_event(index);
    }
}

// A thread that gets no event is sampled by its timer alone, at most at the tick rate.
void CpuTimers::start_perf_event(uint32_t index) {
    Timer& timer = (*timers_)[index];
    timer.stage = Stage::Complete;
    Fd event = signal_budget_ > kPerfCredit && timer.signal != 0
                   ? perf_events_.open(timer.tid, sampler_->perf_period, timer.signal)
                   : Fd();
    if (!event) {
        return;
    }
    signal_budget_ -= kPerfCredit;
    SampledThread& thread = sampler_->threads[index];
    thread.perf_period = sampler_->perf_period;
    thread.perf_signals = 0;
    thread.last_user_ticks = read_clock(thread_clock(timer.tid, CpuClock::UserTicks));
    sampler_->thread_of_fd[static_cast<size_t>(event.get())] = static_cast<uint16_t>(index);
    thread.perf_fd = event.release();
    ioctl(thread.perf_fd, PERF_EVENT_IOC_REFRESH, kPerfCredit);
}

void CpuTimers::close_perf_event(uint32_t index) {
    if (Fd event(sampler_->threads[index].perf_fd.exchange(-1)); event) {
        perf_events_.close(std::move(event));
        signal_budget_ += kPerfCredit;
    }
}

// A disabled event still adds 0.6 µs to each context switch.
void CpuTimers::follow_pause(uint32_t index) {
    Timer& timer = (*timers_)[index];
    const bool is_paused = sampler_->threads[index].perf_paused_at != 0;
    if (timer.stage == Stage::Complete && is_paused) {
        timer.stage = Stage::Paused;
        close_perf_event(index);
    } else if (timer.stage == Stage::Paused && !is_paused) {
        start_perf_event(index);
    }
}

// Zero leaves the thread without a timer.
void CpuTimers::set_signal(uint32_t index, int signal) {
    Timer& timer = (*timers_)[index];
    if (std::exchange(timer.signal, 0) != 0) {
        syscall(SYS_timer_delete, timer.id);
        ++signal_budget_;
    }
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = signal;
    event.sigev_value = timer_value(session_, index);
    event._sigev_un._tid = timer.tid;
    if (signal != 0 && signal_budget_ > 0 &&
        syscall(SYS_timer_create, thread_clock(timer.tid, CpuClock::Ticks), &event, &timer.id) ==
            0) {
        --signal_budget_;
        timer.signal = signal;
        // It must fire on every tick, even one that is a little short.
        const itimerspec schedule{to_timespec(sampler_->tick / 4), to_timespec(1)};
        syscall(SYS_timer_settime, timer.id, 0, &schedule, nullptr);
        if (const int perf_fd = sampler_->threads[index].perf_fd; perf_fd >= 0) {
            fcntl(perf_fd, F_SETSIG, signal);
        }
    } else {
        close_perf_event(index);
    }
}

void CpuTimers::mark_as_managed(uint32_t index) {
    Timer& timer = (*timers_)[index];
    timer.is_managed = true;
    if (timer.signal != 0 && timer.signal == numbers_.on_signal_stack) {
        set_signal(index, numbers_.usual);
    }
}

void CpuTimers::stop(uint32_t index) {
    Timer& timer = (*timers_)[index];
    timer.stage = Stage::Off;
    if (timer.tid != 0) {
        sampler_->threads[index].tid.store(0);
        set_signal(index, 0);
    }
}

// The time since the thread's last sample must not go to its next one.
void CpuTimers::move_from_taken_signal(uint32_t index, int signal) {
    const int tid = (*timers_)[index].tid;
    SampledThread& thread = sampler_->threads[index];
    const Nanos missed = thread.ledger.skip_to(read_clock(thread_clock(tid, CpuClock::Exact)));
    gaps_.taken_signal_cpu += elapsed(period(), missed);
    thread.last_ticks = read_clock(thread_clock(tid, CpuClock::Ticks));
    thread.last_user_ticks = read_clock(thread_clock(tid, CpuClock::UserTicks));
    set_signal(index, signal);
    if (thread.perf_fd >= 0) {
        // The signals that were missed have used up its credit.
        ioctl(thread.perf_fd, PERF_EVENT_IOC_REFRESH, kPerfCredit / 2);
    }
}

void CpuTimers::prepare_review() {
    checked_ = is_on() ? signals_->check(needs_signal_stack_) : numbers_;
}

void CpuTimers::follow_signals(const Interrupter::Numbers& numbers, uint32_t end) {
    const Interrupter::Numbers before = std::exchange(numbers_, numbers);
    bool is_any_taken = false;
    for (uint32_t index = 0; index < end; ++index) {
        const int signal = (*timers_)[index].signal;
        if (signal == 0) {
            continue;
        }
        const bool has_stack =
            sampler_->threads[index].has_signal_stack && !(*timers_)[index].is_managed;
        needs_signal_stack_ = needs_signal_stack_ || has_stack;
        const int wanted =
            has_stack && numbers_.on_signal_stack != 0 ? numbers_.on_signal_stack : numbers_.usual;
        if (numbers_ != before && signal != numbers_.usual && signal != numbers_.on_signal_stack) {
            is_any_taken = true;
            move_from_taken_signal(index, wanted);
        } else if (signal != wanted) {
            set_signal(index, wanted);
        }
    }
    gaps_.taken_signals += is_any_taken ? 1 : 0;
}

void CpuTimers::review(uint32_t end, bool has_any_exited) {
    if (!is_on()) {
        return;
    }
    follow_signals(checked_, end);
    for (uint32_t index = 0; index < end; ++index) {
        follow_pause(index);
    }
    for (uint32_t step = 0, clocks = 0; step < end && clocks < kClocksPerReview; ++step) {
        next_reviewed_ = (next_reviewed_ + 1) % end;
        const Stage stage = (*timers_)[next_reviewed_].stage;
        if (stage == Stage::Waiting || stage == Stage::Ticking) {
            ++clocks;
            advance(next_reviewed_);
        }
    }
    if (has_any_exited) {
        free_unused_signal_stacks();
    }
}

} // namespace clrscope::agent
