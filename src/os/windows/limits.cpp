#include "os/limits.h"

#include "os/cpu_pool.h"
#include "os/descriptors.h"
#include "os/own_process.h"
#include "os/permissions.h"
#include "os/windows/system.h"

#include <bit>

namespace clrscope::os {

// Windows does not tell one process of the limits that a job puts on another.
MemoryLimits::MemoryLimits(const Process&) {}

MemoryLimit MemoryLimits::tightest() const {
    return {};
}

uint64_t MemoryLimits::lowest() const {
    return 0;
}

CpuLimit::CpuLimit(const Process&) {}

Throttling CpuLimit::measure() const {
    return {};
}

// Windows kills no process for memory, but refuses to promise more.
MemoryRoom::MemoryRoom(const Process&) : is_known_(true), spares_target_(false) {}

uint64_t MemoryRoom::left_in(const Limits&) {
    MEMORYSTATUSEX status{};
    status.dwLength = sizeof status;
    return GlobalMemoryStatusEx(&status) != 0 ? status.ullAvailPageFile : UINT64_MAX;
}

CpuPool::CpuPool() : cpus_(allowed_cpus()), size_(static_cast<double>(cpus_.size())) {}

// The time in the kernel includes the idle time.
Nanos CpuPool::used() const {
    std::array<FILETIME, 3> times{};
    GetSystemTimes(&times[0], &times[1], &times[2]);
    const auto [idle, kernel, user] = std::bit_cast<std::array<uint64_t, 3>>(times);
    return 100 * elapsed(idle, kernel + user);
}

// A process can have 16 million handles.
DescriptorUse descriptor_shortage(const Process&, uint64_t) {
    return {};
}

void check_own_descriptors() {}

// Every user may debug their own processes.
std::optional<Refusal> why_no_tracing() {
    return std::nullopt;
}

} // namespace clrscope::os
