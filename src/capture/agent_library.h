#pragma once

#include <string>

namespace clrscope::capture {

// The absolute path of the library that goes into the target: beside the executable in a build
// folder, or in the library folder of an installation.
std::string find_agent_library();

} // namespace clrscope::capture
