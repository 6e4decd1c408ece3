#pragma once

// A client of the runtime's diagnostics socket.

#include "base/clock.h"
#include "clr/com.h"
#include "os/sockets.h"

#include <functional>

namespace clrscope::target {

// Empty unless it is the folder's process that listens there.
Fd connect_to_diagnostics(const os::SocketFolder& folder);
// The runtime cuts the path of its socket to fit an address, which may leave no name of its own.
bool is_socket_path_too_long(const os::SocketFolder& folder);

// The process behind a diagnostics socket, by what it says. Nothing if it does not answer.
std::optional<os::Process> ask_who(const std::string& socket, Nanos limit);

// Both give nothing if no answer comes in time. A runtime too old to know the request gives an
// empty version.
std::optional<std::string> ask_runtime_version(const Fd& socket, Nanos limit);
std::optional<clr::HResult> ask_to_attach(const Fd& socket, const clr::Guid& profiler,
                                          const std::string& library, Bytes client_data,
                                          Nanos limit);

// A runtime that connects to a diagnostic port first says who it is.
void skip_introduction(const Fd& socket, Nanos limit);
// Ends the runtime's wait for a tool on the port that this socket belongs to.
void ask_to_resume(const Fd& socket, Nanos limit);

// Has the runtime's createdump write a core with the heap, at a path as the process sees it.
bool ask_for_dump(const Fd& socket, const std::string& path, Nanos limit);

using VariableReader = std::function<std::optional<std::string>(const std::string&)>;

// The variable, with its value, that keeps a profiler out of a process. Empty if there is none.
std::string disabling_variable(const VariableReader& variable);

// The runtime reads such a variable as a hexadecimal number.
bool is_switched_on(const std::optional<std::string>& value);
// Whether a process with these variables loads another profiler into the main slot.
bool is_main_slot_given_away(const VariableReader& variable);

} // namespace clrscope::target
