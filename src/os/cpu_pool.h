#pragma once

#include "os/process.h"

namespace clrscope::os {

// The numbers of those on which clrscope may run.
std::vector<int> allowed_cpus();

// The CPU time for which clrscope competes: that of the CPUs on which it may run, or the quota of
// its container if that is less.
class CpuPool {
public:
    CpuPool();

    // In CPUs.
    double size() const { return size_; }
    // By all processes, since some fixed time.
    Nanos used() const;

private:
    std::vector<int> cpus_;
    std::string group_; // that has the quota
    double size_;
};

// Zero if it cannot be read.
Nanos cpu_time_of(const Process& process);

} // namespace clrscope::os
