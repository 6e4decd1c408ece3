#include "os/signals.h"

#include "support/error.h"

#include <sys/signalfd.h>

namespace clrscope::os {
namespace {

sigset_t with(sigset_t set, std::initializer_list<int> numbers) {
    for (const int number : numbers) {
        sigaddset(&set, number);
    }
    return set;
}

// Blocked, these two turn into failed writes. Ignoring them would pass on to a child.
sigset_t with_write_failures(const sigset_t& set) {
    return with(set, {SIGPIPE, SIGXFSZ});
}

} // namespace

Signals::Signals(Set set) {
    sigset_t taken = with({}, {SIGINT, SIGTERM, SIGHUP});
    if (set == EndingOrSuspending) {
        taken = with(taken, {SIGQUIT, SIGTSTP});
    } else if (set == ForChild) {
        // An ignored SIGCHLD, if inherited, would discard the program's status.
        static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
        taken = with(taken, {SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH});
    }
    fd_.reset(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!fd_) {
        fail("cannot watch for signals: {}.", errno_text());
    }
    taken = with_write_failures(taken);
    pthread_sigmask(SIG_BLOCK, &taken, &before_);
}

Signals::~Signals() {
    while (take()) {
    }
    const sigset_t after = with_write_failures(before_);
    pthread_sigmask(SIG_SETMASK, &after, nullptr);
}

std::optional<Signal> Signals::take() const {
    signalfd_siginfo info{};
    if (read(fd(), &info, sizeof info) != sizeof info) {
        return std::nullopt;
    }
    const auto number = static_cast<int>(info.ssi_signo);
    return Signal{number, info.ssi_code == SI_KERNEL, number == SIGTSTP};
}

DeferredSuspension::DeferredSuspension() {
    const sigset_t set = with({}, {SIGTSTP, SIGTTOU});
    pthread_sigmask(SIG_BLOCK, &set, &before_);
}

DeferredSuspension::~DeferredSuspension() {
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

void suspend_own_process() {
    static_cast<void>(raise(SIGSTOP));
}

// SIGPIPE has done that, unless it is blocked.
void end_if_reader_has_gone() {}

void keep_signals_from_this_thread() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

} // namespace clrscope::os
