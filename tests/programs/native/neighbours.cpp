// Native code that makes life hard for a sampler.

#include <alloca.h>
#include <pthread.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <thread>

#define EXPORT extern "C" [[gnu::visibility("default")]]

namespace {

struct sigaction g_runtimes_action;
std::atomic<int> g_foreign_signals;

void on_signal(int number, siginfo_t* info, void* context) {
    if (info->si_code == SI_TKILL) {
        g_runtimes_action.sa_sigaction(number, info, context);
    } else {
        ++g_foreign_signals;
    }
}

struct Plan {
    long spare;
    bool starts_high;
};

// For 0.4 s of CPU time. It needs a few hundred bytes of stack.
[[gnu::noinline]] void compute() {
    const auto now = [] {
        timespec time{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
    };
    for (const long end = now() + 400; now() < end;) {
        for (uint64_t round = 0; round < 200'000; ++round) {
            asm volatile("" : "+r"(round));
        }
    }
}

} // namespace

EXPORT [[gnu::noinline]] void compute_with_little_stack(long spare) {
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    void* low = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    const long room = static_cast<char*>(__builtin_frame_address(0)) - static_cast<char*>(low);
    void* taken = alloca(static_cast<size_t>(room - spare));
    compute();
    asm volatile("" : : "r"(taken) : "memory");
}

EXPORT void work_near_end_of_stack(long size, long spare, int starts_high) {
    const auto run = [](void* argument) -> void* {
        const Plan& plan = *static_cast<Plan*>(argument);
        if (plan.starts_high) {
            compute();
        }
        compute_with_little_stack(plan.spare);
        return nullptr;
    };
    Plan plan{spare, starts_high != 0};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, static_cast<size_t>(size));
    pthread_t thread{};
    pthread_create(&thread, &attributes, run, &plan);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

// Returns the signal that a thread which reads them all finds after some work, or -1.
EXPORT int work_and_read_signals() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int found = 0;
    std::thread reader([&] {
        compute();
        const timespec no_time{};
        found = sigtimedwait(&all, nullptr, &no_time);
    });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    reader.join();
    return found;
}

EXPORT void take_sampling_signal(int ignores) {
    struct sigaction action{};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    if (ignores != 0) {
        action = {};
        action.sa_handler = SIG_IGN;
    }
    sigaction(SIGRTMIN, &action, &g_runtimes_action);
}

EXPORT int count_foreign_signals() {
    return g_foreign_signals;
}
