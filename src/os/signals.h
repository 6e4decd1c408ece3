#pragma once

#include "base/fd.h"

#include <sys/ucontext.h>

#include <csignal>
#include <cstdint>
#include <optional>

namespace clrscope::os {

struct Signal {
    int number = 0;
    bool is_from_terminal = false;
    bool asks_to_suspend = false; // Ctrl-Z
};

// Turns signals into events for as long as it lives.
class Signals {
public:
    enum Set : uint8_t {
        Ending,             // Ctrl-C, and requests to end
        EndingOrSuspending, // also Ctrl-Z and the terminal's key to quit
        ForChild,           // those to pass on to a child, and its end
    };

    explicit Signals(Set set);
    ~Signals();

    int fd() const { return fd_.get(); }
    const sigset_t& mask_before() const { return before_; }
    std::optional<Signal> take() const;

private:
    Fd fd_;
    sigset_t before_{};
};

// While this lives, Ctrl-Z waits.
class DeferredSuspension {
public:
    DeferredSuspension();
    DeferredSuspension(const DeferredSuspension&) = delete;
    DeferredSuspension& operator=(const DeferredSuspension&) = delete;
    ~DeferredSuspension();

private:
    sigset_t before_{};
};

// Does what Ctrl-Z would have done, and returns when the process is continued.
void suspend_own_process();
// After a failed write to the standard output: ends this process quietly if the pipe's reader has
// gone.
void end_if_reader_has_gone();
// Signals are for the main thread, which knows when they can be taken.
void keep_signals_from_this_thread();

} // namespace clrscope::os
