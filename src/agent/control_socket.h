#pragma once

#include "agent/system/connection.h"

#include <string_view>

namespace clrscope::agent {

// Connects to the clrscope that launched this process, if it is still there.
Endpoint connect_to_launcher();

// Makes the socket for attaching clients, open to this user alone, in place of any earlier one.
// `request` is the client data of the attach.
bool bind_control_socket(std::string_view request);
// Starts to serve its clients.
void accept_clients();
void remove_control_socket();

} // namespace clrscope::agent
