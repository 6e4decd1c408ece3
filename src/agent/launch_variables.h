#pragma once

// The variables by which `run` gets the agent into every process that the command starts. Once the
// recording is over they must reach no further process.

#include "base/memory.h"

namespace clrscope::agent {

// Gives them the values that they had before, in each process that this one starts from now on.
// `in_runtime` is any address in the runtime's library.
void restore_launch_variables(Address in_runtime);

} // namespace clrscope::agent
