#pragma once

#include "inspect/memory_watch.h"
#include "os/process.h"
#include "os/stopped_process.h"
#include "runtime/image.h"
#include "support/error.h"

namespace clrscope::inspect {

using namespace runtime;

// Stopping the process may work where this was the trouble. Its text is a clause.
class CannotFork : public Error {
public:
    using Error::Error;
};

// The agent suspends the runtime, forks and resumes it. The image is the child.
std::unique_ptr<Image> fork_process(const os::Process& target, MemoryWatch& watch);

} // namespace clrscope::inspect
