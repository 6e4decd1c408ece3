#include "gc/check/watch.h"

#include "base/signal_frame.h"
#include "base/system_calls.h"
#include "gc/link.h"

#include <csignal>

namespace clrscope::gc {
namespace {

constinit Collector* watched = nullptr;
constinit MovingHeap* watched_heap = nullptr;
constinit struct sigaction of_the_runtime{};
constinit std::atomic<bool> has_crashed = false;
constinit std::atomic<pid_t> timer_thread = 0;
constinit Mutex timer_mutex;
constinit bool is_exiting = false;

// The signal stack is small, and the thread may hold any lock of libc or of the runtime.
void on_fault(int number, siginfo_t* info, void* context) {
    const MemoryAccess access = faulting_access(static_cast<ucontext_t*>(context)->uc_mcontext);
    Message message{.is_write = access == MemoryAccess::Write,
                    .address = address_of(info->si_addr)};
    if (info->si_code > 0 && watched_heap->explain(message)) {
        report_and_abort(message);
    }
    // In .NET 8.0.0 the handler of SIGABRT faults on a thread that the runtime does not know.
    if (ask_own_tid() == timer_thread && is_reporting()) {
        sigset_t none;
        sigemptyset(&none);
        static_cast<void>(std::signal(SIGABRT, SIG_DFL));
        pthread_sigmask(SIG_SETMASK, &none, nullptr);
        static_cast<void>(std::raise(SIGABRT));
    }
    of_the_runtime.sa_sigaction(number, info, context);
}

void on_crash(int number) {
    wait_if_reporting();
    if (watched != nullptr && !is_reporting() && !has_crashed.exchange(true)) {
        Message message{.news = News::Crash,
                        .value = static_cast<uint64_t>(number),
                        .finalized = watched->finalizers.recent()};
        tell(message);
        // That may be the cause.
        watched_heap->look_for_damage();
    }
    static_cast<void>(std::signal(number, SIG_DFL));
    static_cast<void>(std::raise(number));
}

// A native call allocates nothing, so only time can bring a collection during it. Collections may
// take a third of the time, and less while the program seems idle.
void* keep_time(void*) {
    constexpr Nanos kShortest = 2 * kMillisecond;
    pthread_setname_np(pthread_self(), "clrscope-gc");
    timer_thread = ask_own_tid();
    for (;;) {
        const Record last = watched->records.last();
        const Nanos period = std::max(kShortest, 2 * last.pause);
        const Nanos due = last.start + last.pause +
                          (watched->allocated_since_collection() != 0 ? period : 3 * period);
        if (const Nanos left = elapsed(monotonic_now(), due);
            left != 0 || !watched->has_run_managed_code() || watched->region.is_active()) {
            sleep_for(left != 0 ? std::min(left, period) : kShortest);
            continue;
        }
        const Lock lock(timer_mutex);
        if (is_exiting || has_crashed) {
            return nullptr;
        }
        watched->collect(kOldest, false, Reason::Timer);
    }
}

// The runtime's static objects are destroyed after this.
void on_exit() {
    const Preemptive preemptive(watched->runtime);
    {
        const Lock lock(timer_mutex);
        is_exiting = true;
    }
    watched_heap->look_for_damage();
    wait_if_reporting();
}

void start_timer() {
    // Signals for the program are not for this thread.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread{};
    if (pthread_create(&thread, nullptr, keep_time, nullptr) != 0) {
        die("it cannot start a thread. Pass --no-timer");
    }
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

} // namespace

void watch_for_crashes() {
    for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) {
        struct sigaction action{};
        if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
            action.sa_handler = on_crash;
            action.sa_flags = SA_ONSTACK;
            sigaction(number, &action, nullptr);
        }
    }
}

void start_watching(Collector& collector, MovingHeap& heap) {
    watched = &collector;
    watched_heap = &heap;
    sigaction(SIGSEGV, nullptr, &of_the_runtime);
    struct sigaction action = of_the_runtime;
    action.sa_sigaction = on_fault;
    if ((action.sa_flags & SA_SIGINFO) == 0 || sigaction(SIGSEGV, &action, nullptr) != 0 ||
        std::atexit(on_exit) != 0) {
        die("it cannot take the faults of this runtime");
    }
    if (collector.settings.has_timer) {
        start_timer();
    }
}

} // namespace clrscope::gc
