#include "agent/signal/stack_bounds.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace clrscope::agent {
namespace {

constexpr Address kLargestStack = Address{1} << 30U;
constexpr Address kForeignStackPiece = 16 * kSmallestPage;

// The kernel copies the mask in before it checks the operation, so an invalid one changes nothing
// and fails with EFAULT or EINVAL.
bool is_readable(Address page) {
    constexpr long kInvalidOperation = -1;
    constexpr long kMaskSize = 8;
    return page != 0 && syscall(SYS_rt_sigprocmask, kInvalidOperation, page, 0L, kMaskSize) != 0 &&
           errno == EINVAL;
}

// The first unreadable page at or after `from`, or `limit`.
Address readable_until(Address from, Address limit) {
    for (Address page = from / kSmallestPage * kSmallestPage; page < limit; page += kSmallestPage) {
        if (!is_readable(page)) {
            return page;
        }
    }
    return limit;
}

unwind::StackView between(Address low, Address high) {
    return {low, {pointer_to<const uint8_t>(low), high > low ? high - low : 0}};
}

} // namespace

unwind::StackView StackBounds::view(Address sp, Address top) {
    if (top != top_) {
        top_ = top;
        proved_from_ = top;
        hole_ = 0;
    }
    const Address low = sp - unwind::kRedZone;
    if (low < proved_from_ && low > hole_ && top - low <= kLargestStack) {
        const Address end = readable_until(low, proved_from_);
        if (end == proved_from_) {
            proved_from_ = low / kSmallestPage * kSmallestPage;
        } else {
            hole_ = end;
        }
    }
    if (low >= proved_from_ && low < top) {
        return between(low, top);
    }
    return between(low, readable_until(low, low + kForeignStackPiece));
}

} // namespace clrscope::agent
