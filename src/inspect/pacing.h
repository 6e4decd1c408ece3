#pragma once

#include "inspect/cpu_allowance.h"
#include "os/cpu_pool.h"

#include <functional>

namespace clrscope::inspect {

// While it exists, long steps pause so that they keep to a CpuAllowance. A lower priority would not
// do: the kernel shares CPU time out among sessions and control groups first.
class Pacing {
public:
    // There is no pause while `is_urgent`, if that is given.
    explicit Pacing(const os::Process& target, std::function<bool()> is_urgent = nullptr);
    Pacing(const Pacing&) = delete;
    Pacing& operator=(const Pacing&) = delete;
    ~Pacing();

private:
    CpuAllowance::Usage usage() const;
    void pause();

    const os::Process* target_;
    std::function<bool()> is_urgent_;
    os::CpuPool pool_;
    CpuAllowance allowance_;
};

} // namespace clrscope::inspect
