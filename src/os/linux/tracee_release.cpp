#include "os/linux/tracee_release.h"

#include "base/sync.h"

#include <sys/ptrace.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <span>
#include <vector>

namespace clrscope::os {
namespace {

constexpr Nanos kLongestWaitForSignals = 500 * kMillisecond;

uint64_t bit_of_signal(int number) {
    return uint64_t{1} << static_cast<unsigned>(number - 1);
}

// Those of the thread alone, or with PTRACE_PEEKSIGINFO_SHARED those of its process.
uint64_t pending_signals(pid_t tid, uint32_t flags) {
    std::array<siginfo_t, 32> queue{};
    const __ptrace_peeksiginfo_args range{0, flags, queue.size()};
    const long count = ptrace(PTRACE_PEEKSIGINFO, tid, &range, queue.data());
    uint64_t signals = 0;
    for (const siginfo_t& each : std::span(queue).first(static_cast<size_t>(std::max(count, 0L)))) {
        signals |= bit_of_signal(each.si_signo);
    }
    return signals;
}

struct HeldThread {
    pid_t tid;
    uint64_t blocked = 0;
};

} // namespace

void let_signals_pass_faults(const std::set<pid_t>& threads) {
    std::vector<HeldThread> faulting;
    std::vector<pid_t> others;
    for (const pid_t tid : threads) {
        HeldThread thread{tid};
        siginfo_t stop{};
        if (ptrace(PTRACE_GETSIGINFO, tid, nullptr, &stop) != 0 ||
            ptrace(PTRACE_GETSIGMASK, tid, sizeof thread.blocked, &thread.blocked) != 0) {
            continue;
        }
        // A detach would discard the signal at which a thread has stopped.
        const bool is_at_signal = stop.si_code >> 8U != PTRACE_EVENT_STOP;
        const uint64_t busy_with = thread.blocked | pending_signals(tid, 0) |
                                   (is_at_signal ? bit_of_signal(stop.si_signo) : 0);
        if ((busy_with & bit_of_signal(SIGSEGV)) != 0) {
            faulting.push_back(thread);
        } else if (!is_at_signal) {
            others.push_back(tid);
        }
    }
    if (faulting.empty() || others.empty()) {
        return;
    }
    for (const pid_t tid : others) {
        ptrace(PTRACE_DETACH, tid, nullptr, nullptr);
    }
    const auto could_take_one = [](const HeldThread& thread) {
        return (pending_signals(thread.tid, PTRACE_PEEKSIGINFO_SHARED) & ~thread.blocked) != 0;
    };
    for (const Nanos deadline = monotonic_now() + kLongestWaitForSignals;
         std::ranges::any_of(faulting, could_take_one) && monotonic_now() < deadline;) {
        sleep_for(kPollPause);
    }
}

} // namespace clrscope::os
