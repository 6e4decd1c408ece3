#pragma once

#include "capture/target.h"

namespace clrscope::capture {

// Fails for the process of another user.
void check_readable(const Target& target);

// Fails as an attach would before it loads anything. Returns the version of the runtime.
std::string check_recordable(const Target& target);

// A connection to the process's agent, which is loaded first if it is not there.
Fd connect_to_agent(const Target& target);

// Loads the agent's second profiler, from the `library` that the process has already.
void take_main_slot(const Target& target, const std::string& library);

// Whether an absolute path leads it to the file that it leads us to.
bool sees_same_file(const Target& target, const std::string& path);

// Fails for such a program.
void reject_native_aot(const Target& target);
[[noreturn]] void reject_taken_main_slot(pid_t pid);
[[noreturn]] void reject_runtime(pid_t pid, const std::string& version);

} // namespace clrscope::capture
