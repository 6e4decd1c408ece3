#pragma once

#include "base/fd.h"
#include "support/error.h"

#include <sys/signalfd.h>

#include <csignal>
#include <initializer_list>
#include <optional>

namespace clrscope::jobs {

// Turns signals into events for as long as it lives.
class Signals {
public:
    explicit Signals(std::initializer_list<int> numbers) {
        sigset_t set;
        sigemptyset(&set);
        for (const int number : numbers) {
            sigaddset(&set, number);
        }
        fd_.reset(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
        if (!fd_) {
            fail("cannot watch for signals: {}.", errno_text());
        }
        // Blocked, these two turn into failed writes. Ignoring them would pass on to a child.
        sigaddset(&set, SIGPIPE);
        sigaddset(&set, SIGXFSZ);
        pthread_sigmask(SIG_BLOCK, &set, &before_);
    }
    Signals(const Signals&) = delete;
    Signals& operator=(const Signals&) = delete;
    ~Signals() {
        while (take()) {
        }
        sigset_t after = before_;
        sigaddset(&after, SIGPIPE);
        sigaddset(&after, SIGXFSZ);
        pthread_sigmask(SIG_SETMASK, &after, nullptr);
    }

    int fd() const { return fd_.get(); }
    const sigset_t& mask_before() const { return before_; }

    std::optional<signalfd_siginfo> take() const {
        signalfd_siginfo info{};
        return read(fd(), &info, sizeof info) == sizeof info ? std::optional(info) : std::nullopt;
    }

private:
    Fd fd_;
    sigset_t before_{};
};

} // namespace clrscope::jobs
