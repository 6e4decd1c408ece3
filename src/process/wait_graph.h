#pragma once

#include "process/process.h"

#include <map>

namespace clrscope::process {

// A thread cannot go on until `holder` does.
struct Dependency {
    uint32_t waiter = 0;
    uint32_t holder = 0;
    const Lock* lock = nullptr; // null if it waits for the thread's end, or for its task
};

class WaitGraph {
public:
    explicit WaitGraph(const Process& process);

    const std::vector<Dependency>& of(uint32_t waiter) const;
    // No thread is in two of them, and every other cycle shares a thread with one.
    std::vector<std::vector<Dependency>> cycles() const;
    // The other threads that wait for these, directly or not.
    std::vector<uint32_t> stuck_behind(const std::vector<uint32_t>& threads) const;

private:
    void add_lock(const Process& process, const Lock& lock);

    std::map<uint32_t, std::vector<Dependency>> edges_;
};

} // namespace clrscope::process
