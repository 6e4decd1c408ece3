#pragma once

// The functions that stand in for the system calls with which the class library opens, reads,
// writes and flushes files. They serve every session.

#include "base/memory.h"

namespace clrscope::agent::file_hooks {

// `in_runtime` is any address in the runtime's library.
void add_listener(Address in_runtime);
void remove_listener(bool restore_imports);
// Reaches the class library's native part, if it has been loaded since.
void spread();

} // namespace clrscope::agent::file_hooks
