#pragma once

#include "capture/target.h"

namespace clrscope::capture {

// The folders of the process's control group for one controller, version 1 or 2, and of the
// groups above it, whose limits hold for it too. From another container they are reached through
// the process's own mounts. Empty if no mount shows them.
std::vector<std::string> control_group_folders(const Target& target, std::string_view controller);
// False if it is known to be in no such group but the machine's root.
bool may_be_limited(const Target& target, std::string_view controller);

// The number after `name` in a file of such lines. Zero if there is none.
uint64_t counter_in(const std::string& text, std::string_view name);

struct MemoryLimit {
    uint64_t limit = 0; // zero for none
    uint64_t charged = 0;
    uint64_t active_cache = 0; // of that, what the kernel would take back before it kills
};

// A tighter limit of a group above all these, which version 1 tells. Zero for none.
uint64_t hidden_memory_limit(const std::vector<std::string>& folders);

// Of the group that has the least room left.
MemoryLimit tightest_memory_limit(const std::vector<std::string>& folders);

} // namespace clrscope::capture
