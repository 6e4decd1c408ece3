#pragma once

#include "base/sync.h"

#include <atomic>

namespace clrscope::agent {

// The way from the target's threads to something that a session owns. It takes no lock, so a
// signal handler can pass it.
template <class T> class Gate {
public:
    void open(T& behind) { behind_.store(&behind); }

    // Returns once no thread is inside.
    void close() {
        behind_.store(nullptr);
        while (inside_.load() != 0) {
            sleep_for(kMillisecond / 10);
        }
    }

    // In the child of a fork, where those inside do not exist.
    void abandon() { behind_.store(nullptr); }

    template <class Use> void pass(const Use& use) {
        if (behind_.load(std::memory_order_relaxed) == nullptr) {
            return;
        }
        ++inside_;
        if (T* behind = behind_.load()) {
            use(*behind);
        }
        --inside_;
    }

private:
    std::atomic<T*> behind_{nullptr};
    std::atomic<uint32_t> inside_{0};
};

} // namespace clrscope::agent
