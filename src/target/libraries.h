#pragma once

#include "base/system.h"

#include <string>

namespace clrscope::target {

// The absolute path of a library that goes into the target: beside the executable in a build
// folder, or in the library folder of an installation.
std::string find_library(std::string_view name);

// The command that starts this very clrscope.
std::string own_program();

inline std::string find_agent_library() {
    return find_library(kIsWindows ? "clrscope_agent.dll" : "libclrscope_agent.so");
}

// The path by which a process is to load the agent. The loader answers a path that it knows with
// the library that it has, though an upgrade has replaced the file. So each version of the agent
// spells its path differently. Windows lets nobody replace a library that is loaded.
std::string agent_path_to_load();

} // namespace clrscope::target
