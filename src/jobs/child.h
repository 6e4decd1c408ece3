#pragma once

#include "jobs/signals.h"

#include <poll.h>
#include <sys/wait.h>

namespace clrscope::jobs {

// The status of a command that otherwise ends with that of its child.
constexpr int kOwnFailure = 125;

inline Signals signals_for_child() {
    // An ignored SIGCHLD, if inherited, would discard the program's status.
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    return Signals(
        {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH});
}

// A program that gets the signals of this process.
class Child {
public:
    Child(pid_t pid, const Signals& signals) : pid_(pid), signals_(&signals) {}

    bool is_running() const { return status_ < 0; }
    int status() const { return status_; }

    void handle_signals() {
        while (const auto info = signals_->take()) {
            const auto number = static_cast<int>(info->ssi_signo);
            // What the terminal sends, it sends to the program too. A hang-up may reach only us.
            if (number != SIGCHLD && (info->ssi_code != SI_KERNEL || number == SIGHUP)) {
                kill(pid_, number);
            }
        }
        int status = 0;
        if (waitpid(pid_, &status, WNOHANG) == pid_) {
            status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        }
    }

    void wait() {
        pollfd watched{signals_->fd(), POLLIN, 0};
        while (is_running()) {
            ::poll(&watched, 1, -1);
            handle_signals();
        }
    }

private:
    pid_t pid_;
    const Signals* signals_;
    int status_ = -1;
};

} // namespace clrscope::jobs
