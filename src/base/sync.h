#pragma once

#include "base/system/threads.h"

#include <atomic>

namespace clrscope {

// The target's threads take these in callbacks, so the agent never holds one across a call into
// the runtime that can wait.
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
            wake_all_at(value_);
        }
    }

    template <class Done> bool wait_until(Nanos limit, const Done& done) {
        const Nanos deadline = monotonic_now() + limit;
        for (uint32_t seen = get(); !done(seen); seen = get()) {
            const Nanos left = elapsed(monotonic_now(), deadline);
            if (left == 0) {
                return false;
            }
            wait_at(value_, seen, left);
        }
        return true;
    }

private:
    std::atomic<uint32_t> value_{0};
};

} // namespace clrscope
