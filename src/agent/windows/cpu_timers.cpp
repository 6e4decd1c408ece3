#include "agent/system/cpu_timers.h"

#include "agent/signal/stack_walk.h"
#include "agent/system/own_thread.h"
#include "agent/windows/thread_clock.h"
#include "base/windows/api.h"

namespace clrscope::agent {

namespace {

// A clock that advances in steps can stand still for a thread that works a little now and then.
constexpr Nanos kLongIdle = kSecond;
// A look costs both threads some time. So one that has long been idle or blocked is looked at only
// by chance, and such a look stands for as many more rounds.
constexpr uint32_t kLooksBeforeRest = 32;
constexpr uint32_t kFewestOdds = 8;
constexpr uint32_t kRestingPerRound = 8;
// Rounds are spaced out so that they take at most this part of the time.
constexpr Nanos kCostShare = 4;
// After a longer gap, what a thread does says little of the time before.
constexpr Nanos kLongestInterval = 100 * kMillisecond;

// At most, to the thread that is looked at.
constexpr Nanos kCostOfLook = kMillisecond / 20;

constinit std::atomic<int> g_collecting_thread{0};

} // namespace

void set_collecting(bool collecting) {
    if (int self = own_tid(); collecting) {
        g_collecting_thread = self;
    } else {
        g_collecting_thread.compare_exchange_strong(self, 0);
    }
}

CpuTimers::CpuTimers(Sampler& sampler, Interrupter&, size_t, uint32_t rate) : sampler_(&sampler) {
    if (rate == 0) {
        return;
    }
    check_thread_clocks();
    sampler.timer_period = kSecond / rate;
    if (copy_ && timer_ && ending_) {
        thread_ = start_own_thread<run>(this);
    }
}

CpuTimers::~CpuTimers() {
    end();
}

void CpuTimers::end() {
    if (thread_) {
        Wakeup::send(ending_.number());
        wait_for_thread(thread_);
    }
}

Nanos CpuTimers::own_cpu() const {
    return thread_ ? cpu_clock_of({0, thread_.handle()}) : 0;
}

void CpuTimers::start(uint32_t index, ThreadHandle thread) {
    const SavedError saved;
    SampledThread& own = sampler_->threads[index];
    own.thread = thread;
    own.clock = cpu_clock_of(thread);
    // One that has not used a step of its clock may be new, and about to.
    own.moved_at = own.clock <= 1 && elapsed(began_at_, monotonic_now()) > kLongestInterval
                       ? monotonic_now()
                       : 0;
    own.cpu = {};
    own.was_blocked = false;
    own.blocked_looks = 0;
    own.works_in_calls = false;
    own.is_on = own.clock != 0 && !thread.is_agents;
    used_ = std::max(used_.load(), index + 1);
}

void CpuTimers::stop(uint32_t index) {
    if (sampler_->threads[index].is_on) {
        const Interrupter::Turn turn;
        sampler_->threads[index].is_on = false;
    }
}

void CpuTimers::run(void* self) {
    CpuTimers& own = *static_cast<CpuTimers*>(self);
    // Or else a busy machine would choose the moments, and keep a thread suspended for long.
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
    Nanos last = monotonic_now();
    Nanos usual_cost = 0;
    for (Nanos due = last;;) {
        // Even distances would put samples in step with work that repeats.
        const Nanos spacing = std::max(own.period(), usual_cost * kCostShare);
        due = std::max(due + spacing / 2 + random_below(spacing, own.rounds_),
                       monotonic_now() + spacing / 4);
        const std::array handles{own.ending_.handle(),
                                 own.timer_.start(elapsed(monotonic_now(), due))};
        if (WaitForMultipleObjects(handles.size(), handles.data(), FALSE, INFINITE) != 1) {
            return;
        }
        const Nanos now = monotonic_now();
        if (own.began_at_ != 0) {
            own.round(now, std::min(now - last, kLongestInterval));
        }
        last = now;
        usual_cost = (usual_cost * 15 + std::min(monotonic_now() - now, 2 * spacing)) / 16;
    }
}

void CpuTimers::round(Nanos now, Nanos interval) {
    const uint32_t odds = std::max(kFewestOdds, std::exchange(resting_, 0) / kRestingPerRound);
    ++rounds_;
    for (uint32_t index = 0, end = used_; index < end; ++index) {
        SampledThread& thread = sampler_->threads[index];
        if (!thread.is_on) {
            continue;
        }
        const bool rests =
            thread.blocked_looks >= kLooksBeforeRest || elapsed(thread.moved_at, now) > kLongIdle;
        resting_ += rests ? 1 : 0;
        if (rests && mix_bits(now + index) % odds != 0) {
            continue;
        }
        if (const Interrupter::Turn turn; thread.is_on && read_clock_of(thread, now)) {
            sample(turn, index, now, rests ? interval * odds : interval);
        }
    }
}

bool CpuTimers::read_clock_of(SampledThread& thread, Nanos now) const {
    const Nanos used = elapsed(thread.clock, cpu_clock_of(thread.thread));
    thread.clock += used;
    // A look costs a blocked thread some cycles, which must not lead to the next look.
    if (used > (std::exchange(thread.was_blocked, false) ? kCostOfLook : 0)) {
        thread.cpu.add_to_clock(used);
        thread.moved_at = now;
        thread.last_step = used;
    }
    return elapsed(thread.moved_at, now) <= (step_of_thread_clocks() != 0 ? kLongIdle : 0);
}

Nanos CpuTimers::weigh(SampledThread& thread, const Look& look, Nanos now, Nanos interval) const {
    const Nanos step = step_of_thread_clocks();
    const Nanos slack = std::max(step, 2 * period());
    const bool has_stayed =
        (std::exchange(thread.last_pc, look.registers.pc) == look.registers.pc) &
        (std::exchange(thread.last_sp, look.registers.sp()) == look.registers.sp());
    if (look.place == Look::UserMode) {
        thread.blocked_looks = 0;
        return thread.cpu.weigh_in_user_mode(interval, slack);
    }
    const bool has_rested =
        step != 0 ? elapsed(thread.moved_at, now) > step : thread.last_step < interval / 4;
    thread.was_blocked = look.place == Look::Wait || (has_stayed && has_rested);
    thread.blocked_looks =
        thread.was_blocked ? std::min(thread.blocked_looks + 1, kLooksBeforeRest) : 0;
    const Nanos weight = thread.was_blocked ? 0 : thread.cpu.weigh_in_system_call(interval, slack);
    thread.works_in_calls = weight != 0;
    return weight;
}

void CpuTimers::sample(const Interrupter::Turn& turn, uint32_t index, Nanos now, Nanos interval) {
    SampledThread& thread = sampler_->threads[index];
    const int tid = thread.thread.tid;
    QueuedRecord record{};
    ContextReader reader(sampler_->contexts);
    Context* context = nullptr;
    const auto look = turn.look_at(thread.thread, *copy_, [&](const Look& seen) {
        record.flags = g_collecting_thread == tid ? wire::Collecting : 0;
        context = reader.is_on() && seen.place != Look::Wait
                      ? reader.read(tid, seen.registers, seen.stack)
                      : nullptr;
    });
    record.weight = look ? weigh(thread, *look, now, interval) : 0;
    if (record.weight == 0) {
        return;
    }
    record.type = wire::Type::Stack;
    record.time = monotonic_now();
    record.thread = index;
    const StackWalk walk = context != nullptr
                               ? StackWalk(*sampler_, look->registers, look->stack, *context)
                               : StackWalk(*sampler_, look->registers, look->stack);
    if (enqueue(*sampler_, record, {}, &walk) == nullptr) {
        ++sampler_->lost_samples;
        sampler_->lost_cpu += record.weight;
    }
}

} // namespace clrscope::agent
