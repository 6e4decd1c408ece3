#pragma once

#include "base/clock.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

namespace clrscope {

// A signal can cut it short.
inline void sleep_for(Nanos time) {
    const timespec length = to_timespec(time);
    nanosleep(&length, nullptr);
}

// The target's threads take these in callbacks, so the agent never holds one across a call into
// the runtime that can wait.
class Mutex {
public:
    void lock() { pthread_mutex_lock(&mutex_); }
    bool try_lock() { return pthread_mutex_trylock(&mutex_) == 0; }
    void unlock() { pthread_mutex_unlock(&mutex_); }

private:
    pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

class Lock {
public:
    explicit Lock(Mutex& mutex) : mutex_(&mutex) { mutex.lock(); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { mutex_->unlock(); }

private:
    Mutex* mutex_;
};

// A number that threads can wait on. No wait is without a limit.
class Progress {
public:
    uint32_t get() const { return value_.load(); }

    void set(uint32_t value) {
        if (value_.exchange(value) != value) {
            syscall(SYS_futex, &value_, FUTEX_WAKE_PRIVATE, INT_MAX);
        }
    }

    template <class Done> bool wait_until(Nanos limit, const Done& done) {
        const Nanos deadline = monotonic_now() + limit;
        for (uint32_t seen = get(); !done(seen); seen = get()) {
            const Nanos left = elapsed(monotonic_now(), deadline);
            if (left == 0) {
                return false;
            }
            const timespec timeout = to_timespec(left);
            syscall(SYS_futex, &value_, FUTEX_WAIT_PRIVATE, seen, &timeout);
        }
        return true;
    }

private:
    std::atomic<uint32_t> value_{0};
};

} // namespace clrscope
