#pragma once

#include "capture/target.h"

namespace clrscope::capture {

// Fails for the process of another user.
void check_readable(const Target& target);

// A connection to the process's agent, which is loaded first if it is not there.
Fd connect_to_agent(const Target& target);

// Loads the agent's second profiler, from the `library` that the process has already.
void take_main_slot(const Target& target, const std::string& library);

[[noreturn]] void reject_taken_main_slot(pid_t pid);
[[noreturn]] void reject_runtime(pid_t pid, const std::string& version);

} // namespace clrscope::capture
