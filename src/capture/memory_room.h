#pragma once

#include "capture/target.h"

namespace clrscope::capture {

// How much more memory can be taken before the kernel kills a process.
class MemoryRoom {
public:
    explicit MemoryRoom(const Target& target);

    // False if the process is in a control group that cannot be read.
    bool is_known() const { return is_known_; }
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
    Limits all_;
    Limits shared_;
};

// The bytes in a line of /proc/meminfo or /proc/PID/status, but for the first. Zero without it.
uint64_t kilobytes_in(const std::string& text, std::string_view label);

} // namespace clrscope::capture
