#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// The time for which threads were blocked at one line, in one call.
struct BlockedSite {
    Site site; // its leaf is the call that blocks, if the stack has one
    Blocker blocker = Blocker::Io;
    Nanos time = 0;
    bool is_of_program = false; // and not a thread of the runtime or the framework that is idle
};

// Of the selected samples. Those of the program come first, and then the longest.
std::vector<BlockedSite> blocked_sites(const Analysis& analysis);

} // namespace clrscope::profile
