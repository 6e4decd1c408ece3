// Native code for the test programs. PROBE_NAME tells apart builds that are otherwise alike.

#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>

#define EXPORT extern "C" [[gnu::visibility("default")]]

namespace probe {

template <class Number> [[gnu::noinline]] Number PROBE_NAME(Number rounds) {
    Number value = 1;
    for (Number round = 0; round < rounds; ++round) {
        value = value * 31 + round;
        asm volatile("" : "+r"(value));
    }
    return value;
}

} // namespace probe

// Gives each build a build id of its own, which symbol names alone do not.
EXPORT const char* native_name() {
    return PROBE_TEXT;
}

// The additions keep the calls from becoming jumps.
EXPORT uint64_t native_spin(uint64_t rounds) {
    return probe::PROBE_NAME(rounds) + 1;
}

EXPORT uint64_t native_call_back(uint64_t (*callback)(uint64_t), uint64_t rounds) {
    return callback(rounds) + 1;
}

EXPORT void native_spin_on_own_thread(uint64_t rounds) {
    const auto run = [](void* argument) -> void* {
        pthread_setname_np(pthread_self(), "native-worker");
        auto* value = static_cast<uint64_t*>(argument);
        *value = native_spin(*value);
        return nullptr;
    };
    pthread_t thread{};
    pthread_create(&thread, nullptr, run, &rounds);
    pthread_join(thread, nullptr);
}

// The thread works for a while before it first enters the runtime.
EXPORT void native_call_back_on_own_thread(void (*callback)(), uint64_t rounds) {
    struct Work {
        void (*callback)();
        uint64_t rounds;
    } work{callback, rounds};
    const auto run = [](void* argument) -> void* {
        auto* own = static_cast<Work*>(argument);
        own->rounds = native_spin(own->rounds);
        own->callback();
        return nullptr;
    };
    pthread_t thread{};
    pthread_create(&thread, nullptr, run, &work);
    pthread_join(thread, nullptr);
}

// libc's `syscall` calls nothing, and has no frame.
EXPORT long native_wait_in_leaf(long seconds) {
    const timespec pause{seconds, 0};
    return syscall(SYS_nanosleep, &pause, nullptr) + 1;
}

// Keeps one block from operator new, and returns its size.
EXPORT long native_leak(long size) {
    static char* volatile last = nullptr;
    last = new char[static_cast<size_t>(size)];
    return last != nullptr ? size : 0;
}

// Makes calls that never retry, and returns how many were interrupted or came back short.
EXPORT int native_count_disturbed_calls(int rounds) {
    constexpr ssize_t kReadSize = 4 << 20;
    void* buffer = std::malloc(kReadSize);
    const int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    int disturbed = 0;
    for (int round = 0; round < rounds; ++round) {
        native_spin(100'000);
        disturbed += poll(nullptr, 0, 1) != 0 ? 1 : 0;
        timeval wait{0, 100};
        disturbed += select(0, nullptr, nullptr, nullptr, &wait) != 0 ? 1 : 0;
        const timespec pause{0, 100'000};
        disturbed += nanosleep(&pause, nullptr) != 0 ? 1 : 0;
        disturbed += read(zeros, buffer, kReadSize) != kReadSize ? 1 : 0;
    }
    close(zeros);
    std::free(buffer);
    return disturbed;
}

// The floor for any sampler: a perf event that signals the calling thread, and a handler that only
// returns. A rate of zero stops it.
EXPORT int native_take_empty_signals(int rate) {
    static int event = -1;
    if (rate == 0) {
        return close(event) == 0 ? 1 : 0;
    }
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.sample_period = 1'000'000'000 / static_cast<uint64_t>(rate);
    attributes.exclude_kernel = 1;
    const f_owner_ex owner{F_OWNER_TID, static_cast<pid_t>(syscall(SYS_gettid))};
    event = static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
    const bool started =
        std::signal(SIGPROF, [](int) {}) != SIG_ERR && fcntl(event, F_SETSIG, SIGPROF) == 0 &&
        fcntl(event, F_SETOWN_EX, &owner) == 0 && fcntl(event, F_SETFL, O_ASYNC) == 0;
    return started ? 1 : 0;
}
