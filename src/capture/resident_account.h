#pragma once

#include "capture/memory_map.h"
#include "os/limits.h"

namespace clrscope::capture {

// Takes account of one process's resident memory, from outside it.
class ResidentAccount {
public:
    explicit ResidentAccount(const os::Process& target);

    // Nothing if the process is gone, or if it is not `last` and the one before is too recent for
    // what it cost. The time and the process are left to the caller.
    std::optional<profile::Resident> take(MemoryFacts facts, bool last);

private:
    uint64_t resident_between(Address start, Address end) const;

    os::Process target_;
    os::MemoryLimits limits_;
    Nanos due_ = 0;
};

} // namespace clrscope::capture
