#pragma once

#include "capture/memory_map.h"
#include "capture/target.h"

namespace clrscope::capture {

// Takes account of one process's resident memory, from outside it.
class ResidentAccount {
public:
    explicit ResidentAccount(const Target& target);

    // Nothing if the process is gone, or if it is not `last` and the one before is too recent for
    // what it cost. The time and the process are left to the caller.
    std::optional<profile::Resident> take(MemoryFacts facts, bool last);

private:
    std::vector<Address> stack_tops() const;
    uint64_t resident_between(Address start, Address end) const;

    Target target_;
    std::vector<std::string> groups_;
    Nanos due_ = 0;
};

} // namespace clrscope::capture
