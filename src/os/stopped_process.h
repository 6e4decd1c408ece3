#pragma once

#include "os/threads.h"
#include "support/error.h"

namespace clrscope::os {

class CannotStop : public Error {
public:
    using Error::Error;
};

// The process went on while it was being read, so nothing that was read counts.
class HoldBroken : public Error {
public:
    HoldBroken(const std::string& text, Nanos when) : Error(text), time(when) {}

    Nanos time;
};

// After this long a stopped process is let go, and a forked copy is ended, whatever clrscope does.
inline Nanos longest_hold(const Process& target) {
    constexpr Nanos kAtLeast = 60 * kSecond;
    constexpr Nanos kPerByte = 20;
    return kAtLeast + target.resident_size() * kPerByte;
}

// Keeps all threads of a process stopped for as long as it lives, but only while clrscope shows
// signs of life, and for no longer than `longest_hold`. However clrscope ends, every thread goes
// on.
class StoppedProcess {
public:
    StoppedProcess() = default;
    StoppedProcess(const StoppedProcess&) = delete;
    StoppedProcess& operator=(const StoppedProcess&) = delete;
    virtual ~StoppedProcess() = default;

    // Throws HoldBroken unless the process has been stopped all the time until now.
    virtual void check() const = 0;

    std::shared_ptr<Memory> memory;
    std::vector<ThreadRegisters> threads;
};

// Throws CannotStop or HoldBroken.
std::unique_ptr<StoppedProcess> stop_process(const Process& target);

} // namespace clrscope::os
