#pragma once

#include "os/process.h"

namespace clrscope::os {

// A file that is opened while stdin, stdout or stderr is closed takes that number, and gets what is
// printed. This fills the gaps. Printing data to a closed stdout still fails.
// On Windows it makes them take bytes as they are, and the console UTF-8 and escape sequences.
void prepare_standard_streams();

// Under its soft limit (ulimit -n).
struct DescriptorUse {
    uint64_t limit = 0;
    uint64_t open = 0;
};
// Zero for both unless the process is known to have fewer than `needed` left.
DescriptorUse descriptor_shortage(const Process& process, uint64_t needed);

// To the most that the system allows: a descriptor is kept for each file of a target.
void raise_descriptor_limit();

// Many steps take a file that does not open for one that is not there, so this fails beforehand.
void check_own_descriptors();

} // namespace clrscope::os
