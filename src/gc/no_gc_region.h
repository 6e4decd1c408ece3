#pragma once

#include "clr/gc_interface.h"

#include <atomic>
#include <utility>

namespace clrscope::gc {

// The state behind GC.TryStartNoGCRegion. Places are totals of allocated bytes, and the numbers of
// the results are System.GC's. The collector's lock guards all but `is_active` and `take_callback`.
class NoGcRegion {
public:
    enum Start : uint8_t { Started, NoMemory, TooLarge, AlreadyStarted };
    enum End : uint8_t { Ended, NotStarted, Induced, Exceeded };
    enum Registration : uint8_t { Registered, NoRegion, TooFar, Taken };

    bool is_active() const { return is_active_; }
    // It may have been broken off since.
    bool is_begun() const { return outcome_ != NotStarted; }
    // Where `reach` is to be called next.
    uint64_t next_stop() const { return callback_ != nullptr ? callback_at_ : end_; }

    void begin(uint64_t start, uint64_t end) {
        start_ = start;
        end_ = end;
        outcome_ = Ended;
        is_active_ = true;
    }

    // False if that is past its end.
    bool reach(uint64_t place) {
        if (callback_ != nullptr && place > callback_at_) {
            callback_->is_scheduled = true;
            hand_over_callback();
        }
        return place <= end_;
    }

    void break_off(End reason) {
        if (is_active_.exchange(false)) {
            outcome_ = reason;
        }
        if (callback_ != nullptr) {
            callback_->is_abandoned = true;
            hand_over_callback();
        }
    }

    End end() {
        break_off(Ended);
        return std::exchange(outcome_, NotStarted);
    }

    Registration call_back(clr::gc::NoGcCallback& callback, uint64_t threshold, uint64_t place) {
        if (!is_active_ || callback_ != nullptr) {
            return is_active_ ? Taken : NoRegion;
        }
        if (threshold > end_ - start_ || start_ + threshold < place) {
            return TooFar;
        }
        callback_ = &callback;
        callback_at_ = start_ + threshold;
        return Registered;
    }

    // For the finalizer thread, as a list.
    bool has_callback() const { return ready_ != nullptr; }
    clr::gc::NoGcCallback* take_callback() { return ready_.exchange(nullptr); }

private:
    void hand_over_callback() {
        callback_->next = ready_.exchange(nullptr);
        ready_ = std::exchange(callback_, nullptr);
    }

    std::atomic<bool> is_active_ = false;
    End outcome_ = NotStarted;
    uint64_t start_ = 0;
    uint64_t end_ = 0;
    clr::gc::NoGcCallback* callback_ = nullptr;
    uint64_t callback_at_ = 0;
    std::atomic<clr::gc::NoGcCallback*> ready_ = nullptr;
};

} // namespace clrscope::gc
