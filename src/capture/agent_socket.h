#pragma once

// The socket on which an attached agent listens. See wire::SocketNaming.

#include "capture/diagnostics.h"

namespace clrscope::capture {

// It has the version in it, so an agent of another release is never met.
std::string agent_socket_name(const Target& target);

// Whether a socket without a name can be reached.
bool can_reach_descriptors(const Target& target);

// Empty if no agent listens.
Fd connect_to_agent_socket(const Target& target, const SocketFolder& folder);

// Those that had to keep their names, of processes that were killed.
void remove_dead_agent_sockets(const SocketFolder& folder);

} // namespace clrscope::capture
