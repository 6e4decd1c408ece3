#pragma once

#include "os/process.h"

namespace clrscope::os {

struct MemoryLimit {
    uint64_t limit = 0; // zero for none
    uint64_t charged = 0;
    uint64_t active_cache = 0; // of that, what the kernel would take back before it kills
};

// The limits of a process's container, and of those around it.
class MemoryLimits {
public:
    explicit MemoryLimits(const Process& process);

    // The one that has the least room left now.
    MemoryLimit tightest() const;
    // Zero if there is none.
    uint64_t lowest() const;

private:
    std::vector<std::string> groups_;
};

// How much more memory can be taken before the kernel kills a process.
class MemoryRoom {
public:
    explicit MemoryRoom(const Process& target);

    // False if the process is in a control group that cannot be read.
    bool is_known() const { return is_known_; }
    // True if the kernel is sure to kill only a process that has offered itself, while there is
    // one.
    bool spares_target() const { return spares_target_; }
    // What the process can still take, under its limits and on the machine.
    uint64_t left() const { return left_in(all_); }
    // The same, of the memory that clrscope takes from too.
    uint64_t shared() const { return left_in(shared_); }

private:
    struct Limits {
        std::vector<std::string> groups;
        uint64_t hidden = 0; // of a group above those, whose usage cannot be read
    };

    static uint64_t left_in(const Limits& limits);

    bool is_known_;
    bool spares_target_;
    Limits all_;
    Limits shared_;
};

struct Throttling {
    uint64_t periods = 0;
    uint64_t throttled_periods = 0;
    Nanos time = 0;
};

// Follows the throttling of the containers that limit a process's CPU.
class CpuLimit {
public:
    explicit CpuLimit(const Process& process);

    // Since construction, for the one that was throttled most.
    Throttling measure() const;

private:
    std::map<std::string, Throttling> at_start_; // by the path of cpu.stat
};

} // namespace clrscope::os
