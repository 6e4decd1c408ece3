#pragma once

#include "base/clock.h"

#include <atomic>
#include <cerrno>
#include <climits>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace clrscope {

// A signal can cut it short. It is no cancellation point.
inline void sleep_for(Nanos time) {
    const timespec length = to_timespec(time);
    syscall(SYS_nanosleep, &length, nullptr);
}

inline void give_way() {
    sched_yield();
}

// While it has the value that was seen. It can return early.
inline void wait_at(std::atomic<uint32_t>& word, uint32_t seen, Nanos limit) {
    const timespec timeout = to_timespec(limit);
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, seen, &timeout);
}

inline void wake_all_at(std::atomic<uint32_t>& word) {
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

class Mutex {
public:
    void lock() { pthread_mutex_lock(&mutex_); }
    bool try_lock() { return pthread_mutex_trylock(&mutex_) == 0; }
    void unlock() { pthread_mutex_unlock(&mutex_); }

private:
    pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

// It differs between the threads that are alive, and is never zero.
using ThreadKey = pthread_t;

inline ThreadKey own_thread_key() {
    return pthread_self();
}

// A word for each thread. The runtime does not load a profiler that has much thread-local storage.
class ThreadSlot {
public:
    // `at_exit` gets the word of a thread that ends, unless that is null.
    bool create(void (*at_exit)(void*) = nullptr) {
        return pthread_key_create(&key_, at_exit) == 0;
    }
    void* get() const { return pthread_getspecific(key_); }
    bool set(void* word) const { return pthread_setspecific(key_, word) == 0; }

private:
    pthread_key_t key_{};
};

// Restores the thread's last error. The agent can run between a P/Invoke and the reading of that.
class SavedError {
public:
    SavedError() = default;
    SavedError(const SavedError&) = delete;
    SavedError& operator=(const SavedError&) = delete;
    ~SavedError() { errno = number_; }

private:
    int number_ = errno;
};

} // namespace clrscope
