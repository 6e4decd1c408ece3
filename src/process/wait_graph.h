#pragma once

#include "process/process.h"

#include <map>
#include <set>

namespace clrscope::process {

// `waiter` cannot go on until `holder` does. A semaphore stands between those who wait for it and
// those who have it, and any one of the latter will do.
struct Dependency {
    Party waiter = 0;
    Party holder = 0;
    const Lock* lock = nullptr; // null if it waits for the end of a thread or a task
};

class WaitGraph {
public:
    explicit WaitGraph(const Process& process);

    const std::vector<Dependency>& of(Party waiter) const;
    // No party is in two of them, and every other cycle shares a party with one.
    std::vector<std::vector<Dependency>> cycles() const;
    // The others that wait for these, directly or not.
    std::vector<Party> stuck_behind(const std::vector<Party>& parties) const;

private:
    void add(Party waiter, Party holder, const Lock* lock = nullptr);
    void add_lock(const Process& process, const Lock& lock);
    void add_semaphore(const Lock& lock);
    void add_tasks(const PendingWork& pending);
    std::set<Party> those_that_can_go_on() const;

    std::map<Party, std::vector<Dependency>> edges_;
    std::multimap<Party, Party> waiters_; // by holder
    std::map<Party, const Lock*> semaphores_;
};

// The threads and the requests that wait for some parties, or are among them. It leaves out a main
// thread that waits for its host to shut down, and a request that has only just come.
struct Sufferers {
    Sufferers(const Process& process, const WaitGraph& graph, const std::vector<Party>& parties);

    bool empty() const { return threads.empty() && requests.empty(); }

    std::vector<uint32_t> threads;
    std::vector<const Request*> requests; // the oldest first
};

} // namespace clrscope::process
