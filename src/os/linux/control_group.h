#pragma once

#include "os/limits.h"

namespace clrscope::os {

// The folders of the process's control group for one controller, version 1 or 2, and of the
// groups above it, whose limits hold for it too. From another container they are reached through
// the process's own mounts. Empty if no mount shows them.
std::vector<std::string> control_group_folders(const Process& target, std::string_view controller);
// False if it is known to be in no such group but the machine's root.
bool may_be_limited(const Process& target, std::string_view controller);

// A tighter limit of a group above all these, which version 1 tells. Zero for none.
uint64_t hidden_memory_limit(const std::vector<std::string>& folders);

// Of the group that has the least room left.
MemoryLimit tightest_memory_limit(const std::vector<std::string>& folders);

} // namespace clrscope::os
