#pragma once

#include "base/sync.h"

#include <algorithm>
#include <array>

namespace clrscope::agent {

// .NET 8 deadlocks if the JIT finishes inlining a method while the runtime takes a request to
// compile that method again. And every runtime walks its table of generic instantiations for a
// request without a lock, while it is mostly the JIT that adds to it. This keeps the two apart.
class CompileGuard {
public:
    // False, without the work done, if compilations leave no gap.
    template <class Work> bool between_compilations(const Work& work) {
        // A compilation can wait for another, so those that are held back go on now and then.
        for (int attempt = 0; attempt < kAttempts; ++attempt) {
            wanted_.set(1);
            const Nanos deadline = monotonic_now() + kLongestHold;
            bool is_safe = false;
            while (!(is_safe = is_quiet()) && monotonic_now() < deadline) {
                sleep_for(kMillisecond / 2);
            }
            if (is_safe) {
                work();
            }
            wanted_.set(0);
            if (is_safe) {
                return true;
            }
            sleep_for(kLongestHold / 2);
        }
        return false;
    }

    void compilation_starts() {
        do {
            const Lock lock(mutex_);
            const Nanos now = monotonic_now();
            if (Compiler* own = find(lock, own_thread_key(), now)) {
                ++own->depth;
                return;
            }
            if (wanted_.get() == 0) {
                // With no place free, the one that is overwritten keeps the guard closed for
                // longer.
                auto* free = std::ranges::min_element(compilers_, {}, &Compiler::until);
                *free = {own_thread_key(), free->until > now ? UINT32_MAX / 2 : 1,
                         now + kLongestInlining};
                return;
            }
        } while (wanted_.wait_until(kWorkLimit, [](uint32_t wanted) { return wanted == 0; }));
    }

    void compilation_ends() {
        const Lock lock(mutex_);
        if (Compiler* own = find(lock, own_thread_key(), monotonic_now());
            own != nullptr && --own->depth == 0) {
            *own = {};
        }
    }

private:
    // The end of a compilation that fails is not announced.
    static constexpr Nanos kLongestInlining = 1500 * kMillisecond;
    static constexpr Nanos kLongestHold = 40 * kMillisecond;
    static constexpr int kAttempts = 32;
    static constexpr Nanos kWorkLimit = 30 * kSecond;

    struct Compiler {
        ThreadKey thread{};
        uint32_t depth = 0;
        Nanos until = 0;
    };

    Compiler* find(const Lock&, ThreadKey thread, Nanos now) {
        auto* found = std::ranges::find_if(compilers_, [&](const Compiler& each) {
            return each.thread == thread && each.until > now;
        });
        return found != compilers_.end() ? found : nullptr;
    }

    bool is_quiet() {
        const Lock lock(mutex_);
        return std::ranges::max(compilers_, {}, &Compiler::until).until <= monotonic_now();
    }

    Mutex mutex_;
    Progress wanted_;
    std::array<Compiler, 128> compilers_{};
};

} // namespace clrscope::agent
