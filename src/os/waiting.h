#pragma once

#include "base/clock.h"
#include "base/fd.h"

#include <span>

namespace clrscope::os {

struct Waitable {
    int fd = -1;           // a negative one is passed over
    bool for_input = true; // else only its other end's closing makes it ready
    bool is_ready = false;
};

// Returns when one is ready or the deadline has passed, or earlier.
void wait_for_any(std::span<Waitable> all, Nanos deadline = UINT64_MAX);
// False if the deadline passes first.
bool wait_readable(const Fd& file, Nanos deadline);

// What comes on stdin, in a form that can be waited for.
int waitable_input();

// What any number of threads can wait for. Once set, it stays ready.
class Event {
public:
    Event();

    const Fd& fd() const { return fd_; }
    void set() const;

private:
    Fd fd_;
    Fd writing_; // only on Windows, where it is a pipe
};

} // namespace clrscope::os
