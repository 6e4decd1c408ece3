#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// One process's thread pool in the selected period.
struct PoolUse {
    struct Blocked {
        Site site;
        Blocker blocker = Blocker::Task;
        Nanos time = 0;
        StackId stack = StackId::Empty; // the heaviest
    };

    ProcessId process{};
    std::vector<const PoolState*> states; // never empty
    uint32_t injected = 0;
    uint32_t most_threads = 0;
    uint64_t most_queued = 0;
    // The time in which work was queued while most workers were blocked, and where they were then.
    Nanos starved = 0;
    Nanos blocked = 0;
    std::vector<Blocked> blockers; // heaviest first
};

std::vector<PoolUse> pool_use(const Analysis& analysis);

} // namespace clrscope::profile
