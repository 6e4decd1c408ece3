#pragma once

#include "inspect/live_process.h"

namespace clrscope::inspect {

// A suspension of the runtime cannot be called off: every thread waits until the last has reached a
// safe point. This names, as a clause, a thread that would never get there. It is empty if there is
// none, or if the process's memory may not be read.
std::string find_unsuspendable_thread(const LiveProcess& process);

} // namespace clrscope::inspect
