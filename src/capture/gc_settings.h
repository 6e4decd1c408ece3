#pragma once

#include "os/process.h"
#include "profile/memory.h"

namespace clrscope::capture {

// What the process was told about its collector: in its environment, in its runtimeconfig.json,
// and by its container's limit.
std::vector<profile::Setting> configured_gc_settings(const os::Process& target);

} // namespace clrscope::capture
