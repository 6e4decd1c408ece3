#pragma once

#include "base/fd.h"

#include <sys/eventfd.h>
#include <sys/syscall.h>

namespace clrscope::agent {

// How any thread ends the wait of a session's thread.
class Wakeup {
public:
    explicit operator bool() const { return static_cast<bool>(event_); }
    int number() const { return event_.get(); }

    // A raw call, since write() is a cancellation point.
    static void send(int number) {
        const uint64_t one = 1;
        syscall(SYS_write, number, &one, sizeof one);
    }

private:
    Fd event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

} // namespace clrscope::agent
