#pragma once

#include "os/files.h"
#include "os/process.h"
#include "support/error.h"

namespace clrscope::target {

// The process is hung or stopped.
class NoAnswer : public Error {
public:
    using Error::Error;
};

// Fails for the process of another user.
void check_readable(const os::Process& target);

// Fails as an attach would before it loads anything. Returns the version of the runtime.
std::string check_recordable(const os::Process& target);

// A connection to the process's agent, which is loaded first if it is not there.
Fd connect_to_agent(const os::Process& target);

// Loads the agent's second profiler, from the `library` that the process has already.
// False if another profiler has it.
bool take_main_slot(const os::Process& target, const std::string& library);

// Fails for such a program.
void reject_native_aot(const os::Process& target);
[[noreturn]] void reject_taken_main_slot(pid_t pid);
[[noreturn]] void reject_runtime(pid_t pid, const std::string& version);
// Whether a database client that needs that slot lies beside its assemblies.
bool may_use_probed_client(const os::Process& target, const os::FileRoot& root);

} // namespace clrscope::target
