#pragma once

// The functions that stand in for malloc, mmap and their kin. They stay callable for good, since
// a library may have kept their addresses, and only pass calls on while no session is connected.

#include "agent/linux/native_blocks.h"

namespace clrscope::agent {

// One session at a time can have them. False if another does.
bool claim_native_hooks();
void release_native_hooks();
BlockFilter& block_filter();

// `in_runtime` is any address in the runtime's library.
void connect_native_hooks(NativeBlocks& blocks, Address in_runtime);
// Reaches the libraries that have been loaded since, or with `thorough` every entry again.
void spread_native_hooks(bool thorough);
// Returns once no hook uses the blocks.
void disconnect_native_hooks(bool restore_imports);

} // namespace clrscope::agent
