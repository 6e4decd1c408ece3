#pragma once

#include "base/sync.h"

namespace clrscope::agent {

// While it puts code in or takes it out, the runtime goes through the methods that have inlined it
// and through its instantiations, and crashes if an assembly of theirs is being unloaded. This
// keeps the two apart. An unload is over when its thread suspends the runtime, after the last
// callback.
class UnloadGuard {
public:
    // False, without the work done, if unloads leave no gap.
    template <class Work> bool between_unloads(const Work& work) {
        const Nanos deadline = monotonic_now() + kGapLimit;
        wanted_.set(1);
        while (is_unloading() && monotonic_now() < deadline) {
            sleep_for(kMillisecond / 2);
        }
        const bool is_safe = !is_unloading();
        if (is_safe) {
            work();
        }
        wanted_.set(0);
        return is_safe;
    }

    void unload_starts() {
        do {
            const Lock lock(mutex_);
            if (wanted_.get() == 0 || (is_unloading(lock) && thread_ == own_thread_key())) {
                unfinished_ = (is_unloading(lock) ? unfinished_ : 0) + 1;
                return note_activity(lock);
            }
        } while (wanted_.wait_until(kWorkLimit, [](uint32_t wanted) { return wanted == 0; }));
    }

    void unload_finishes() {
        const Lock lock(mutex_);
        unfinished_ -= unfinished_ != 0 ? 1 : 0;
        note_activity(lock);
    }

    void runtime_suspends() {
        const Lock lock(mutex_);
        over_at_ = unfinished_ == 0 && thread_ == own_thread_key() ? 0 : over_at_;
    }

private:
    // A load that fails ends like an unload, but with no suspension.
    static constexpr Nanos kLongestSilence = kSecond;
    static constexpr Nanos kGapLimit = 2 * kSecond;
    static constexpr Nanos kWorkLimit = 30 * kSecond;

    bool is_unloading() { return is_unloading(Lock(mutex_)); }
    bool is_unloading(const Lock&) const { return monotonic_now() < over_at_; }
    void note_activity(const Lock&) {
        thread_ = own_thread_key();
        over_at_ = monotonic_now() + kLongestSilence;
    }

    Mutex mutex_;
    Progress wanted_;
    uint32_t unfinished_ = 0;
    ThreadKey thread_{};
    Nanos over_at_ = 0;
};

inline constinit UnloadGuard g_unload_guard;

} // namespace clrscope::agent
