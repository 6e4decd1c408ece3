// Native code for the test programs. PROBE_NAME tells apart builds that are otherwise alike.

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/select.h>
#include <unistd.h>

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
