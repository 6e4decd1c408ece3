#include "os/stopped_process.h"

#include "base/sync.h"
#include "base/system_calls.h"
#include "base/unix_socket.h"
#include "os/linux/tracee_release.h"
#include "os/permissions.h"
#include "os/signals.h"
#include "os/waiting.h"
#include "support/text.h"

#include <elf.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <condition_variable>
#include <csignal>
#include <set>
#include <thread>

namespace clrscope::os {
namespace {

// A thread that sleeps deep in the kernel stops before it runs the program again.
constexpr Nanos kStopLimit = kSecond;
constexpr auto kHeartbeatPeriod = std::chrono::milliseconds(50);
// Longer than a CPU limit throttles clrscope for.
constexpr Nanos kLongestSilence = kSecond;

// What the tracer tells: one for each thread that it has stopped, and then one with `is_last`.
struct StopReport {
    bool is_last = false;
    int error = 0;
    pid_t tid = 0;
    user_regs_struct registers{};
};

// A timer of the kernel, whose signal also reaches a process that is stopped.
class Watchdog {
public:
    explicit Watchdog(int signal) {
        sigevent event{};
        event.sigev_notify = SIGEV_SIGNAL;
        event.sigev_signo = signal;
        exists_ = timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
    }
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog() {
        if (exists_) {
            timer_delete(timer_);
        }
    }

    void postpone(Nanos time) const {
        const itimerspec setting{to_timespec(time), to_timespec(time)};
        if (exists_) {
            timer_settime(timer_, 0, &setting, nullptr);
        }
    }

private:
    timer_t timer_{};
    bool exists_ = false;
};

// A signal that the thread was about to take stays with it, since the stop is not consumed.
void wait_for_stop(pid_t tid, Nanos deadline) {
    siginfo_t info{};
    while (waitid(P_PID, static_cast<id_t>(tid), &info,
                  WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
           info.si_pid == 0 && monotonic_now() < deadline) {
        sleep_for(kPollPause);
    }
}

class Tracing {
public:
    Tracing(const Process& target, Fd socket, int watchdog_signal)
        : target_(&target), socket_(std::move(socket)), watchdog_(watchdog_signal) {}

    void run(Nanos deadline) {
        // Until it has stopped, a thread can start another.
        for (std::vector<pid_t> added; !(added = interrupt_new_threads()).empty();) {
            const Nanos stop_deadline = monotonic_now() + kStopLimit;
            for (const pid_t tid : added) {
                watchdog_.postpone(kStopLimit + kLongestSilence);
                wait_for_stop(tid, stop_deadline);
                StopReport report{.tid = tid};
                iovec room{&report.registers, sizeof report.registers};
                if (ptrace(PTRACE_GETREGSET, tid, long{NT_PRSTATUS}, &room) == 0) {
                    tell(report);
                }
            }
        }
        tell(last_);
        std::array<char, 256> beats{};
        do {
            watchdog_.postpone(kLongestSilence);
        } while (last_.error == 0 && monotonic_now() < deadline &&
                 wait_readable(socket_, monotonic_now() + 2 * kLongestSilence) &&
                 read(socket_.get(), beats.data(), beats.size()) > 0);
        socket_.reset();
        watchdog_.postpone(kLongestSilence);
        let_signals_pass_faults(known_);
    }

private:
    void tell(const StopReport& report) const {
        send(socket_.get(), &report, sizeof report, MSG_NOSIGNAL);
    }

    std::vector<pid_t> interrupt_new_threads() {
        std::vector<pid_t> added;
        for (const pid_t tid : target_->thread_ids()) {
            if (last_.error != 0 || !known_.insert(tid).second) {
                continue;
            }
            watchdog_.postpone(kLongestSilence);
            if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) == 0) {
                ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
                added.push_back(tid);
            } else if (const int cause = errno; tid == target_->pid || tracer_of(tid) != 0) {
                last_ = {true, cause, tid};
            }
        }
        return added;
    }

    const Process* target_;
    Fd socket_;
    Watchdog watchdog_;
    std::set<pid_t> known_;
    StopReport last_{.is_last = true};
};

[[noreturn]] void be_tracer(const Process& target, Fd socket, Nanos deadline) {
    // Out of reach of the terminal's signals, and with none of clrscope's pipes or locks.
    setsid();
    prctl(PR_SET_NAME, "clrscope-tracer");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const auto kept = static_cast<unsigned>(socket.get());
    close_between(0, kept);
    close_between(kept + 1, UINT32_MAX);
    try {
        Tracing(target, std::move(socket), SIGKILL).run(deadline);
    } catch (...) {
        _exit(1);
    }
    _exit(0);
}

[[noreturn]] void reject_trace(const Process& target, pid_t tid, int cause) {
    // The runtime could not write a dump either.
    if (const pid_t tracer = tracer_of(tid); tracer != 0) {
        fail("cannot stop process {}: {} is tracing it, and a process can have one tracer only. "
             "Detach that debugger, or have it write a core.",
             target.pid, process_label(tracer));
    }
    const Refusal refusal = why_no_tracing().value_or(Refusal{
        errno_text(cause), "Run clrscope as the process's user, or as root with CAP_SYS_PTRACE."});
    throw CannotStop(
        fmt::format("cannot stop process {}: {}. {}", target.pid, refusal.cause, refusal.fix));
}

// When a tracer ends, however it ends, the kernel lets every thread go, also one that has not
// stopped yet.
class Tracer final : public StoppedProcess {
public:
    explicit Tracer(const Process& target);

    void check() const override;

private:
    struct Child {
        Child() = default;
        Child(const Child&) = delete;
        Child& operator=(const Child&) = delete;
        ~Child();

        pid_t pid = 0;
    };

    void start(const Process& target, Fd far_end);
    void receive(void* into, size_t size) const;
    [[noreturn]] void reject_break() const;

    pid_t pid_;
    Nanos limit_;
    Nanos deadline_;
    std::atomic<Nanos> last_heartbeat_{0}; // that the tracer was there for
    // They end in the opposite order: a closed socket is what ends the tracing thread.
    Child child_;
    std::jthread thread_;
    Fd socket_;
    std::jthread heartbeat_;
};

Tracer::Tracer(const Process& target)
    : pid_(target.pid), limit_(longest_hold(target)), deadline_(monotonic_now() + limit_) {
    Fd file = target.open_memory();
    if (!file) {
        reject_trace(target, pid_, errno);
    }
    memory = std::make_shared<FileMemory>(std::move(file));
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        fail("cannot stop process {}: no socket can be made: {}.", pid_, errno_text());
    }
    socket_.reset(ends[0]);
    start(target, Fd(ends[1]));
    heartbeat_ = std::jthread([this](const std::stop_token& stop) {
        keep_signals_from_this_thread();
        std::mutex mutex;
        std::condition_variable_any never;
        for (std::unique_lock lock(mutex); !stop.stop_requested();
             never.wait_for(lock, stop, kHeartbeatPeriod, [] { return false; })) {
            if (send(socket_.get(), "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1) {
                last_heartbeat_ = monotonic_now();
            }
        }
    });
    StopReport report;
    for (receive(&report, sizeof report); !report.is_last; receive(&report, sizeof report)) {
        threads.push_back(identify_thread(target, report.tid));
        threads.back().registers = report.registers;
    }
    if (report.error != 0) {
        reject_trace(target, report.tid, report.error);
    }
}

// The tracer is a process, so that it can end while clrscope is stopped. But where Yama is on, a
// program that clrscope has started can be traced only by clrscope itself. Then the tracer is a
// thread, and its watchdog continues a stopped clrscope.
void Tracer::start(const Process& target, Fd far_end) {
    if (is_descendant_of_this_process(target.pid)) {
        thread_ = std::jthread([target, socket = std::move(far_end), end = deadline_]() mutable {
            Tracing(target, std::move(socket), SIGCONT).run(end);
        });
        return;
    }
    child_.pid = fork();
    if (child_.pid == 0) {
        socket_.reset();
        be_tracer(target, std::move(far_end), deadline_);
    }
    if (child_.pid < 0) {
        fail("cannot start a process to trace process {}: {}.", pid_, errno_text());
    }
}

Tracer::Child::~Child() {
    // It ends by itself once the socket is closed.
    const Nanos deadline = monotonic_now() + kLongestSilence;
    while (pid > 0 && waitpid(pid, nullptr, WNOHANG) == 0) {
        if (monotonic_now() > deadline) {
            kill(pid, SIGKILL);
        }
        sleep_for(kPollPause);
    }
}

void Tracer::receive(void* into, size_t size) const {
    for (size_t done = 0; done < size;) {
        const ssize_t got = recv(socket_.get(), static_cast<char*>(into) + done, size - done, 0);
        if (got == 0 || (got < 0 && errno != EINTR)) {
            reject_break();
        }
        done += static_cast<size_t>(std::max<ssize_t>(got, 0));
    }
}

// A tracer's socket is closed before any thread goes on.
void Tracer::check() const {
    if (wait_readable(socket_, 0)) {
        reject_break();
    }
}

void Tracer::reject_break() const {
    if (last_heartbeat_ + kLongestSilence >= deadline_) {
        fail("process {} was resumed after {}, before it had been read. Write to a faster disk, or "
             "give clrscope more CPU.",
             pid_, format_time(limit_));
    }
    throw HoldBroken(fmt::format("process {} was resumed before it had been read, since clrscope "
                                 "was stopped or got no CPU. Try again.",
                                 pid_),
                     std::min(monotonic_now(), last_heartbeat_ + kLongestSilence));
}

} // namespace

std::unique_ptr<StoppedProcess> stop_process(const Process& target) {
    return std::make_unique<Tracer>(target);
}

} // namespace clrscope::os
