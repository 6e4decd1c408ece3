#pragma once

#include "inspect/live_process.h"

namespace clrscope::inspect {

struct Captured {
    Nanos pause = 0;
    bool during_collection = false;
};

// Stops the process and copies it into an empty file, as an ELF core or a minidump. `name` is for
// messages. It fails if the stop comes after `latest`. Throws CannotStop.
Captured capture_core(const LiveProcess& process, const process::Cause& cause, const Fd& file,
                      const std::string& name, Nanos latest);

// Has the runtime write a core, which it may where clrscope cannot stop it. The file has no name.
// Empty if that fails.
Fd core_from_runtime(const os::Process& target);

} // namespace clrscope::inspect
