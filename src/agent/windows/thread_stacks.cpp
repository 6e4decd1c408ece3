#include "agent/thread_stacks.h"

#include "agent/signal/sampler.h"
#include "base/windows/api.h"

namespace clrscope::agent {

namespace {

struct OwnStack {
    OwnStack() { GetCurrentThreadStackLimits(&low, &high); }

    ULONG_PTR low = 0;
    ULONG_PTR high = 0;
};

} // namespace

// Windows tells each thread of its own.
void learn_thread_stacks() {}

uint64_t room_on_own_stack() {
    return elapsed(end_of_own_stack(0), address_of(__builtin_frame_address(0)));
}

// Below this are the guard pages, and what the runtime keeps for reporting an overflow.
Address end_of_own_stack(int) {
    constexpr uint64_t kGuarded = uint64_t{32} << 10U;
    return OwnStack().low + kGuarded;
}

Address stack_top(int) {
    return OwnStack().high;
}

// There is no red zone, and the page below may be the guard. A fiber has limits of its own.
unwind::StackView StackBounds::view(Address sp, Address top) {
    return {sp, {pointer_to<const uint8_t>(sp), sp >= OwnStack().low ? elapsed(sp, top) : 0}};
}

} // namespace clrscope::agent
