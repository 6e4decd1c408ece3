#pragma once

#include "capture/target.h"
#include "profile/profile.h"

namespace clrscope::capture {

// Follows the throttling of the control groups that limit a process's CPU, version 1 or 2.
class CpuLimit {
public:
    explicit CpuLimit(const Target& target);

    // Fills in what has happened since construction, for the group that was throttled most.
    void measure(profile::ProcessTotals& totals) const;

private:
    struct Counters {
        uint64_t periods = 0;
        uint64_t throttled = 0;
        Nanos time = 0;
    };
    static Counters read_counters(const std::string& path);

    std::map<std::string, Counters> at_start_; // by the path of cpu.stat
};

} // namespace clrscope::capture
