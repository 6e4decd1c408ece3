#pragma once

#include "base/clock.h"
#include "base/memory.h"

namespace clrscope::agent {

// Tells when one thread's recursion has taken as much of its stack as hooks may have. A hooked
// method has a larger frame than the original, so a recursion that fitted could overflow. Its hook
// must go early enough for the rest of the recursion to fit in the original code.
class StackGuard {
public:
    enum class Depth : uint8_t { Shallow, Deep, TooDeep };

    // With fewer hooked frames than this, what they add does not matter.
    static constexpr uint32_t kFewestFrames = 32;

    explicit StackGuard(Address stack_end) : end_(stack_end) {}

    // For a hooked method that calls itself. `outermost` is the first hooked frame.
    Depth of_recursion(Address outermost, Address stack_pointer) const {
        const uint64_t used = elapsed(stack_pointer, outermost);
        const uint64_t allowed = elapsed(end_, outermost) / kShareOfStack;
        return used > allowed ? Depth::TooDeep : used > allowed / 2 ? Depth::Deep : Depth::Shallow;
    }

    // A method that had a hooked one inlined grows too, and has no hook of its own. Its recursion
    // shows in calls of the hooked one from further and further down.
    bool has_descended(Address stack_pointer) {
        if (stack_pointer >= lowest_) [[likely]] {
            return false;
        }
        lowest_ = stack_pointer;
        first_ = steps_++ == 0 ? stack_pointer : first_;
        return steps_ > kFewestSteps && of_recursion(first_, stack_pointer) == Depth::TooDeep;
    }

private:
    static constexpr uint64_t kShareOfStack = 16;
    static constexpr uint64_t kFewestSteps = 256;

    Address end_;
    Address first_ = 0;
    Address lowest_ = UINT64_MAX;
    uint64_t steps_ = 0;
};

} // namespace clrscope::agent
