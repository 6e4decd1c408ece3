#pragma once

#include <atomic>
#include <memory>
#include <mutex>

namespace clrscope {

// A value that is made once, by the first thread that needs it. If that throws, the next one tries.
template <class T> class Lazy {
public:
    template <class Make> T& get(const Make& make) {
        if (!is_made_.load(std::memory_order_acquire)) {
            const std::lock_guard lock(mutex_);
            if (!value_) {
                value_.reset(new T(make())); // NOLINT(modernize-make-unique): T may not move
                is_made_.store(true, std::memory_order_release);
            }
        }
        return *value_;
    }

private:
    std::atomic<bool> is_made_{false};
    std::mutex mutex_;
    std::unique_ptr<T> value_;
};

} // namespace clrscope
