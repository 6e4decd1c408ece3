// Tells our signals from the runtime's, and takes a sample for each of ours.

#include "agent/signal/context_reader.h"
#include "agent/signal/gate.h"
#include "agent/signal/linux/sample_weight.h"
#include "agent/signal/linux/signal_stack.h"
#include "agent/signal/stack_walk.h"
#include "base/system_calls.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>

namespace clrscope::agent {
namespace {

constinit std::array<Gate<Sampler>, kMostSessions> g_gates{};
constinit std::atomic<Address> g_collecting_thread{0};
constinit SignalHandler g_runtimes_handler = nullptr;
constinit int g_main_thread = 0;
constinit Address g_main_stack_top = 0;

constexpr unsigned kSessionShift = 16;
constexpr unsigned kOwnerShift = 20;

// Differs between two copies of the agent in one process.
uint64_t owner_mark() {
    return address_of(&g_gates) >> 4U;
}

// libc keeps it at the top of the thread's stack, on every thread but the first.
Address thread_block() {
    return address_of(__builtin_thread_pointer());
}

// A sample that takes longer than its period is followed by the next at once, and the thread would
// never go on. So after a slow one it runs for as long again. The next sample has that weight.
void plan_rest(const Sampler& sampler, SampledThread& thread, Nanos start, Nanos cpu_at_start) {
    const Nanos slow =
        (thread.is_sampled_by_perf() ? sampler.perf_period : sampler.timer_period) / 2;
    const Nanos cpu =
        elapsed(start, monotonic_now()) > slow ? read_clock(thread_clock(0, CpuClock::Exact)) : 0;
    const Nanos taken = elapsed(cpu_at_start, cpu);
    thread.slow_since = cpu_at_start;
    thread.rests_until = taken > slow ? cpu + taken : 0;
}

void take_sample(Sampler& sampler, uint32_t index, int tid, const QueuedRecord& sample,
                 const ucontext_t& context) {
    const auto registers = unwind::Registers::from(context);
    const unwind::StackView stack =
        sampler.threads[index].bounds.view(registers.sp(), stack_top(tid));
    ContextReader reader(sampler.contexts);
    const StackWalk walk(sampler, registers, stack, nullptr, reader, tid);
    if (enqueue(sampler, sample, {}, &walk) == nullptr) {
        ++sampler.lost_samples;
        sampler.lost_cpu += sample.weight;
    }
}

// `perf_fd` is negative for a timer's signal. False if the signal is not this sampler's.
bool sample_thread(Sampler& sampler, uint32_t index, int perf_fd, bool is_last,
                   ucontext_t& context) {
    index %= kMostThreads;
    SampledThread& thread = sampler.threads[index];
    const int tid = ask_own_tid();
    const bool is_perf = perf_fd >= 0;
    if (thread.tid.load() != tid || (is_perf && thread.perf_fd != perf_fd)) {
        return false;
    }
    thread.has_signal_stack = provide_signal_stack(context, tid);
    const Nanos period =
        is_perf ? on_perf_signal(sampler, thread, is_last) : on_tick(sampler, thread);
    const Nanos cpu = period != 0 ? read_clock(thread_clock(0, CpuClock::Exact)) : 0;
    if (period == 0 || cpu < thread.rests_until) {
        return true;
    }
    QueuedRecord sample{};
    sample.type = wire::Type::Stack;
    sample.time = monotonic_now();
    sample.weight = weigh_sample(sampler, thread, is_perf,
                                 thread.rests_until != 0 ? cpu - thread.slow_since : period, cpu);
    sample.thread = index;
    sample.flags = g_collecting_thread.load() == thread_block() ? wire::Collecting : 0;
    if (sample.weight != 0) {
        take_sample(sampler, index, tid, sample, context);
    }
    plan_rest(sampler, thread, sample.time, cpu);
    review_perf_event(sampler, thread, cpu, sample.time);
    return true;
}

template <class Use> bool with_sampler(Gate<Sampler>& gate, const Use& use) {
    bool used = false;
    gate.pass([&](Sampler& sampler) { used = use(sampler); });
    return used;
}

[[gnu::noinline]] bool take_if_ours(const siginfo_t& info, ucontext_t& context) {
    const int saved_errno = errno;
    bool ours = false;
    if (const uint64_t value = address_of(info.si_value.sival_ptr);
        info.si_code == SI_TIMER && value >> kOwnerShift == owner_mark()) {
        with_sampler(g_gates[(value >> kSessionShift) % kMostSessions], [&](Sampler& sampler) {
            return sample_thread(sampler, static_cast<uint16_t>(value), -1, false, context);
        });
        ours = true;
    } else if ((info.si_code == POLL_IN || info.si_code == POLL_HUP) &&
               static_cast<size_t>(info.si_fd) <= kHighestPerfFd) {
        ours = std::ranges::any_of(g_gates, [&](Gate<Sampler>& gate) {
            return with_sampler(gate, [&](Sampler& sampler) {
                const uint32_t index = sampler.thread_of_fd[static_cast<size_t>(info.si_fd)];
                return sample_thread(sampler, index, info.si_fd, info.si_code == POLL_HUP, context);
            });
        });
    }
    errno = saved_errno;
    return ours;
}

void on_shared_signal(int number, siginfo_t* info, void* context) {
    if (!take_if_ours(*info, *static_cast<ucontext_t*>(context))) {
        g_runtimes_handler(number, info, context);
    }
}

void on_own_signal(int, siginfo_t* info, void* context) {
    take_if_ours(*info, *static_cast<ucontext_t*>(context));
}

} // namespace

SignalHandler shared_signal_handler(const struct sigaction& runtimes) {
    g_runtimes_handler = runtimes.sa_sigaction;
    return on_shared_signal;
}

SignalHandler own_signal_handler() {
    return on_own_signal;
}

void prepare_handlers() {
    g_main_thread = getpid();
    // The kernel puts these bytes above the first frame of the first thread.
    g_main_stack_top = getauxval(AT_RANDOM);
    prepare_signal_stacks();
}

sigval timer_value(size_t session, uint32_t thread) {
    sigval value{};
    value.sival_ptr =
        pointer_to((owner_mark() << kOwnerShift) | (session << kSessionShift) | thread);
    return value;
}

void publish_sampler(size_t session, Sampler& sampler) {
    g_gates[session].open(sampler);
}

void withdraw_sampler(size_t session) {
    g_gates[session].close();
}

Address stack_top(int tid) {
    return tid == g_main_thread ? g_main_stack_top : thread_block();
}

void set_collecting(bool collecting) {
    if (collecting) {
        g_collecting_thread.store(thread_block());
    } else {
        Address self = thread_block();
        g_collecting_thread.compare_exchange_strong(self, 0);
    }
}

} // namespace clrscope::agent
