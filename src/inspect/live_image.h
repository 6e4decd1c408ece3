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

// The agent suspends the runtime, forks and resumes it. The image is the child.
std::unique_ptr<Image> fork_process(const capture::Target& target, MemoryWatch& watch);

// The process stays stopped for as long as the image lives, or until clrscope is killed.
std::unique_ptr<Image> stop_process(const capture::Target& target);

// With its name, and its id as the process knows it.
formats::ThreadRegisters identify_thread(const capture::Target& target, pid_t tid);

} // namespace clrscope::inspect
