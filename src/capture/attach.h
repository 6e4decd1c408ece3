#pragma once

#include "capture/target.h"

namespace clrscope::capture {

// A connection to the process's agent, which is loaded first if it is not there.
Fd connect_to_agent(const Target& target);

[[noreturn]] void reject_runtime(pid_t pid, const std::string& version);

} // namespace clrscope::capture
