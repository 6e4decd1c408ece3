#pragma once

#include "capture/target.h"
#include "inspect/image.h"
#include "inspect/memory_watch.h"
#include "support/error.h"

namespace clrscope::inspect {

// Stopping the process may work where this was the trouble. Its text is a clause.
class CannotFork : public Error {
public:
    using Error::Error;
};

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
Nanos longest_hold(const capture::Target& target);

// The agent suspends the runtime, forks and resumes it. The image is the child.
std::unique_ptr<Image> fork_process(const capture::Target& target, MemoryWatch& watch);

// The process stays stopped for as long as the image lives, unless the hold is broken, which
// `check_still_there` tells.
std::unique_ptr<Image> stop_process(const capture::Target& target);
// Explains the error `cause` from tracing one of its threads.
[[noreturn]] void reject_trace(const capture::Target& target, pid_t tid, int cause);

// With its name, and its id as the process knows it.
formats::ThreadRegisters identify_thread(const capture::Target& target, pid_t tid);

} // namespace clrscope::inspect
