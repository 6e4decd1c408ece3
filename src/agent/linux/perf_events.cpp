#include "agent/linux/perf_events.h"

#include "agent/signal/sampler.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>

#include <cerrno>

namespace clrscope::agent {
namespace {

// The events take at most this part of the descriptors that the process may have.
constexpr uint64_t kDescriptorShare = 8;

Fd open_task_clock(int tid, Nanos period) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.sample_period = period;
    attributes.disabled = 1;
    attributes.exclude_kernel = 1;
    attributes.exclude_hv = 1;
    return Fd(static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

} // namespace

PerfEvents::PerfEvents() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    descriptor_limit_ = limit.rlim_cur;
}

std::string_view PerfEvents::obstacle() {
    // A filter may answer an unexpected system call by killing the process.
    if (prctl(PR_GET_SECCOMP) != 0) {
        return "perf events are not tried under a seccomp filter";
    }
    // The first event of a machine takes many milliseconds to open. The kernel looks for the
    // thread after it has checked the permission, so one that does not exist tells that at once.
    return !open_task_clock(INT32_MAX, kSecond) && errno == ESRCH
               ? ""
               : "perf events are not allowed here (see kernel.perf_event_paranoid)";
}

Fd PerfEvents::open(int tid, Nanos period, int signal) {
    constexpr uint64_t kLowEvents = 32;
    Fd event = count_ < descriptor_limit_ / kDescriptorShare ? open_task_clock(tid, period) : Fd();
    // Many would push the program's next descriptors past those that select can take.
    if (event && count_ >= kLowEvents && descriptor_limit_ >= uint64_t{2} * FD_SETSIZE) {
        event = Fd(fcntl(event.get(), F_DUPFD_CLOEXEC, FD_SETSIZE));
    }
    const f_owner_ex owner{F_OWNER_TID, tid};
    if (!event || static_cast<size_t>(event.get()) > kHighestPerfFd ||
        fcntl(event.get(), F_SETSIG, signal) != 0 || fcntl(event.get(), F_SETOWN_EX, &owner) != 0 ||
        fcntl(event.get(), F_SETFL, O_ASYNC) != 0) {
        return {};
    }
    ++count_;
    return event;
}

void PerfEvents::close(Fd event) {
    // A child between fork and exec shares the event, so closing alone would not stop it.
    ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);
    --count_;
}

} // namespace clrscope::agent
