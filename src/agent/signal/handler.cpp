// Tells our signals from the runtime's, and decides what a sample weighs.

#include "agent/signal/context_reader.h"
#include "agent/signal/gate.h"
#include "agent/signal/stack_walk.h"

#include <linux/perf_event.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace clrscope::agent {
namespace {

constinit std::array<Gate<Sampler>, kMostSessions> g_gates{};
constinit std::atomic<Address> g_collecting_thread{0};
constinit struct sigaction g_runtime_action{};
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

// A tick that hits the thread stands for one tick of its time. With a perf event, which takes
// the samples in user mode, only the ticks in the kernel count.
Nanos timer_weight(const Sampler& sampler, SampledThread& thread) {
    Nanos ticks = read_clock(thread_clock(0, CpuClock::Ticks));
    if (thread.perf_fd >= 0) {
        ticks = elapsed(read_clock(thread_clock(0, CpuClock::UserTicks)), ticks);
    }
    const Nanos weight = elapsed(thread.last_ticks, ticks);
    thread.last_ticks = std::max(thread.last_ticks, ticks);
    // The first expiry comes at a random point of the period, and stands for all of it.
    const bool first = thread.perf_fd < 0 && !thread.ledger.has_samples();
    return first ? std::max(weight, sampler.timer_period) : weight;
}

// Overflows can use up credit without a signal each, and the event would then stop for good. So
// its last signal rounds the count up, which gives back no more than was missed.
Nanos perf_weight(const Sampler& sampler, SampledThread& thread, bool is_last) {
    if (++thread.perf_signals == kPerfCredit / 2 || is_last) {
        thread.perf_signals = 0;
        syscall(SYS_ioctl, thread.perf_fd, PERF_EVENT_IOC_REFRESH, kPerfCredit / 2);
    }
    return sampler.perf_period;
}

// A sample that takes longer than its period is followed by the next at once, and the thread would
// never go on. So after a slow one it runs for as long again. The next sample has that weight.
void plan_rest(const Sampler& sampler, SampledThread& thread, Nanos start, Nanos cpu_at_start) {
    const Nanos slow = (thread.perf_fd >= 0 ? sampler.perf_period : sampler.timer_period) / 2;
    const Nanos cpu =
        elapsed(start, monotonic_now()) > slow ? read_clock(thread_clock(0, CpuClock::Exact)) : 0;
    const Nanos taken = elapsed(cpu_at_start, cpu);
    thread.slow_since = cpu_at_start;
    thread.rests_until = taken > slow ? cpu + taken : 0;
}

// `perf_fd` is negative for a timer's signal. False if the signal is not this sampler's.
bool sample_thread(Sampler& sampler, uint32_t index, int perf_fd, bool is_last,
                   const ucontext_t& context) {
    SampledThread& thread = sampler.threads[index % kMostThreads];
    const int tid = static_cast<int>(syscall(SYS_gettid));
    if (thread.tid.load() != tid || (perf_fd >= 0 && thread.perf_fd != perf_fd)) {
        return false;
    }
    Nanos weight =
        perf_fd >= 0 ? perf_weight(sampler, thread, is_last) : timer_weight(sampler, thread);
    const Nanos cpu = weight != 0 ? read_clock(thread_clock(0, CpuClock::Exact)) : 0;
    if (weight != 0 && cpu >= thread.rests_until) {
        weight = thread.rests_until != 0 ? cpu - thread.slow_since : weight;
        QueuedRecord sample{};
        sample.type = wire::Type::Stack;
        sample.time = monotonic_now();
        const Nanos tolerance =
            thread.perf_fd >= 0 ? CpuLedger::kWideTolerance : 3 * sampler.timer_period;
        sample.weight = thread.ledger.weigh(weight, cpu, tolerance);
        sample.thread = index % kMostThreads;
        sample.flags = g_collecting_thread.load() == thread_block() ? wire::Collecting : 0;
        const auto registers = unwind::Registers::from(context);
        const unwind::StackView stack = thread.bounds.view(registers.sp(), stack_top(tid));
        ContextReader reader(sampler.contexts);
        const StackWalk walk(sampler, registers, stack, nullptr,
                             reader.read(tid, registers, stack));
        if (enqueue(sampler, sample, {}, &walk) == nullptr) {
            ++sampler.lost_samples;
            sampler.lost_cpu += sample.weight;
        }
        plan_rest(sampler, thread, sample.time, cpu);
    }
    return true;
}

template <class Use> bool with_sampler(Gate<Sampler>& gate, const Use& use) {
    bool used = false;
    gate.pass([&](Sampler& sampler) { used = use(sampler); });
    return used;
}

[[gnu::noinline]] bool take_if_ours(const siginfo_t& info, const ucontext_t& context) {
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

void on_signal(int number, siginfo_t* info, void* context) {
    if (!take_if_ours(*info, *static_cast<const ucontext_t*>(context))) {
        g_runtime_action.sa_sigaction(number, info, context);
    }
}

} // namespace

bool install_handler() {
    if (sigaction(sampling_signal(), nullptr, &g_runtime_action) != 0 ||
        (g_runtime_action.sa_flags & SA_SIGINFO) == 0) {
        return false;
    }
    g_main_thread = getpid();
    // The kernel puts these bytes above the first frame of the first thread.
    g_main_stack_top = getauxval(AT_RANDOM);
    struct sigaction action = g_runtime_action;
    action.sa_sigaction = on_signal;
    action.sa_flags |= SA_RESTART;
    return sigaction(sampling_signal(), &action, nullptr) == 0;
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
