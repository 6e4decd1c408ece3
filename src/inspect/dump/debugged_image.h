#pragma once

#include "inspect/live_process.h"

namespace clrscope::inspect {

// A process that a debugger has stopped. `state_path` is a file from the debugger, with a line for
// each thread: its id, then the registers of `user_regs_struct` in their order, then the number,
// the code and the address of its signal. All are decimal and unsigned.
std::unique_ptr<Image> open_debugged(const LiveProcess& process, const std::string& state_path);

} // namespace clrscope::inspect
