#pragma once

#include <sys/types.h>

namespace clrscope::agent {

// The whole life of the forked child. It sends the client a descriptor of its own memory, writes a
// byte to `to_parent`, and sleeps until the client's socket is shut down or its parent has gone.
[[noreturn]] void be_frozen_copy(pid_t parent, int client, int to_parent);

} // namespace clrscope::agent
