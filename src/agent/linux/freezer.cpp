#include "agent/freezer.h"

#include "agent/linux/frozen_copy.h"
#include "base/page_size.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <sys/socket.h>

namespace clrscope::agent {
namespace {

// A blocking collection of a large heap keeps the runtime suspended for seconds.
constexpr Nanos kSuspendLimit = 20 * kSecond;
constexpr Nanos kRetryPause = 200'000;
constexpr Nanos kCopyLimit = 5 * kSecond;
constexpr Nanos kWatchPeriod = 5 * kMillisecond;
constexpr std::string_view kShortage = "memory ran short while its copy was being read";

// With no exit signal, the program sees no SIGCHLD and its own waits do not find the child.
class Child {
public:
    Child() : pid_(static_cast<pid_t>(syscall(SYS_clone, 0UL, 0UL, 0UL, 0UL, 0UL))) {}
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() {
        // The first wait shows that the id is still ours.
        if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG | __WALL) == 0) {
            kill(pid_, SIGKILL);
            waitpid(pid_, nullptr, __WALL);
        }
    }

    bool exists() const { return pid_ > 0; }
    bool is_this_process() const { return pid_ == 0; }

private:
    pid_t pid_;
};

bool has_news(int fd, Nanos limit) {
    const timespec timeout = to_timespec(limit);
    pollfd watched{fd, POLLIN, 0};
    return ppoll(&watched, 1, &timeout, nullptr) > 0;
}

bool is_unwanted(const Freezer::Context& context, Nanos wait) {
    return has_news(context.channel->connection().fd(), wait) || context.slot->must_stop();
}

bool suspend(const Freezer::Context& context) {
    const Nanos deadline = monotonic_now() + kSuspendLimit;
    clr::HResult result = clr::kSuspensionInProgress;
    for (Nanos wait = 0; result == clr::kSuspensionInProgress && monotonic_now() < deadline &&
                         !is_unwanted(context, wait);
         wait = kRetryPause) {
        result = context.runtime.suspend();
    }
    return clr::succeeded(result);
}

// Each page that the process takes, or doubles by a write, is one fault.
uint64_t bytes_faulted() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<uint64_t>(usage.ru_minflt) * page_size();
}

// The client knows the memory limit, but it may be stopped. So the process may take only what the
// client has last allowed it, from `faulted` on.
std::string_view guard_copy(const Freezer::Context& context, Freezer::Limits limits,
                            uint64_t faulted) {
    const Nanos deadline = monotonic_now() + limits.lifetime;
    while (context.channel->is_open() && !context.slot->must_stop()) {
        if (const auto renewal = context.channel->receive(kWatchPeriod)) {
            limits.bytes = Freezer::Limits(renewal->fields).bytes;
            faulted = bytes_faulted();
        }
        if (bytes_faulted() - faulted >= limits.bytes) {
            return kShortage;
        }
        if (monotonic_now() > deadline) {
            return "its copy was not read in time";
        }
    }
    return "";
}

} // namespace

std::string_view Freezer::serve(const Context& context, Limits limits) {
    context.slot->started();
    // Each copy can double the heap's memory, so they take turns.
    while (busy_.exchange(true)) {
        if (is_unwanted(context, kWatchPeriod)) {
            return "it is ending";
        }
    }
    const std::string_view refusal = keep_copy(context, limits);
    busy_ = false;
    return refusal;
}

std::string_view Freezer::keep_copy(const Context& context, Limits limits) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        return "it has no file descriptor to spare";
    }
    const Fd from_child(ends[0]);
    Fd to_parent(ends[1]);
    const pid_t parent = getpid();
    const Nanos asked = monotonic_now();
    if (!suspend(context)) {
        return "its runtime could not be suspended";
    }
    // The call may have waited for a collection first, which is no pause of ours.
    const Nanos start = std::max(asked, context.suspensions->latest_start());
    copying_.set(1);
    const Child child;
    if (child.is_this_process()) {
        be_frozen_copy(parent, context.channel->connection().fd(), to_parent.get());
    }
    const int cause = errno;
    const uint64_t faulted = bytes_faulted();
    context.runtime.resume();
    const Nanos pause = elapsed(start, monotonic_now());

    to_parent.reset();
    uint8_t sign = 0;
    const bool ready = child.exists() && has_news(from_child.get(), kCopyLimit) &&
                       read(from_child.get(), &sign, 1) == 1;
    copying_.set(0);
    if (!child.exists()) {
        return cause == ENOMEM   ? "the kernel has no memory to promise to a fork"
               : cause == EAGAIN ? "it has reached its limit of processes"
                                 : "it is not allowed to fork";
    }
    if (!ready) {
        return "its fork could not share its memory";
    }
    wire::Message(context.channel->out(), wire::Type::Frozen).numbers(pause);
    context.channel->send_all(kCopyLimit);
    const std::string_view loss = guard_copy(context, limits, faulted);
    if (!loss.empty()) {
        context.channel->refuse(loss);
    }
    // The copy frees its memory before it exits, which it could not do if it were killed.
    shutdown(context.channel->connection().fd(), SHUT_RDWR);
    // The program can double pages faster than the copy frees them. During a GC this fails at once.
    const bool is_held = loss == kShortage && clr::succeeded(context.runtime.suspend());
    has_news(from_child.get(), kCopyLimit);
    if (is_held) {
        context.runtime.resume();
    }
    return "";
}

void Freezer::before_unload() {
    copying_.wait_until(kCopyLimit, [](uint32_t copying) { return copying == 0; });
}

} // namespace clrscope::agent
