#include "os/cpu_pool.h"

#include "os/linux/control_group.h"
#include "os/linux/proc.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <sstream>

namespace clrscope::os {
namespace {

// In CPUs. Zero for none.
double quota_of(const std::string& group) {
    std::istringstream numbers(read_file(group + "cpu.max")
                                   .value_or(read_file(group + "cpu.cfs_quota_us").value_or("") +
                                             read_file(group + "cpu.cfs_period_us").value_or("")));
    double quota = 0;
    double period = 0;
    return numbers >> quota >> period && quota > 0 && period > 0 ? quota / period : 0;
}

Nanos cpu_time_of(pid_t pid) {
    clockid_t clock = 0;
    return clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : 0;
}

// Version 1 counts it only if the controller cpuacct is mounted together with cpu.
Nanos time_used_in(const std::string& group) {
    Nanos used = 1000 * number_of(read_file(group + "cpu.stat").value_or(""), "usage_usec ") +
                 number_of(read_file(group + "cpuacct.usage").value_or(""), "");
    if (used != 0) {
        return used;
    }
    std::istringstream members(read_file(group + "cgroup.procs").value_or(""));
    for (pid_t pid = 0; members >> pid;) {
        used += cpu_time_of(pid);
    }
    return used;
}

} // namespace

std::vector<int> allowed_cpus() {
    cpu_set_t allowed{};
    // It fails on a machine with more CPUs than the set holds.
    const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    std::vector<int> cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (!is_known || CPU_ISSET(cpu, &allowed)) {
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

CpuPool::CpuPool() : cpus_(allowed_cpus()), size_(static_cast<double>(cpus_.size())) {
    for (const std::string& group : control_group_folders(Process::own(), "cpu")) {
        if (const double quota = quota_of(group);
            quota > 0 && quota < size_ && time_used_in(group) != 0) {
            size_ = quota;
            group_ = group;
        }
    }
}

// The kernel measures idle time, and only samples the rest.
Nanos CpuPool::used() const {
    if (!group_.empty()) {
        return time_used_in(group_);
    }
    const std::string text = read_file("/proc/stat").value_or("");
    uint64_t idle_ticks = 0;
    for (const int cpu : cpus_) {
        std::istringstream numbers(std::string(value_of(text, fmt::format("cpu{} ", cpu))));
        uint64_t busy = 0;
        uint64_t idle = 0;
        uint64_t waiting = 0;
        numbers >> busy >> busy >> busy >> idle >> waiting;
        idle_ticks += idle + waiting;
    }
    return cpus_.size() * monotonic_now() -
           idle_ticks * (kSecond / static_cast<Nanos>(sysconf(_SC_CLK_TCK)));
}

Nanos cpu_time_of(const Process& process) {
    return cpu_time_of(process.pid);
}

} // namespace clrscope::os
