#include "process/wait_graph.h"

#include <set>

namespace clrscope::process {
namespace {

// Readers share with each other, and with the one that may upgrade.
bool excludes(WaitKind held, WaitKind wanted) {
    return (held != WaitKind::Read || wanted == WaitKind::Write) &&
           (held != WaitKind::Upgrade || wanted != WaitKind::Read);
}

} // namespace

WaitGraph::WaitGraph(const Process& process) {
    for (const Lock& lock : process.locks) {
        add_lock(process, lock);
    }
    std::map<Address, uint32_t> runners;
    std::map<uint32_t, uint32_t> by_managed_id;
    for (const Thread& thread : process.threads) {
        runners[thread.task] = thread.task != 0 ? thread.os_id : 0;
        by_managed_id[thread.managed_id] = thread.managed_id != 0 ? thread.os_id : 0;
    }
    for (const Thread& thread : process.threads) {
        const uint32_t holder = thread.wait.kind == WaitKind::Task
                                    ? runners[thread.wait.object]
                                    : by_managed_id[thread.wait.joined];
        if (holder != 0) {
            edges_[thread.os_id].push_back({thread.os_id, holder, nullptr});
        }
    }
}

void WaitGraph::add_lock(const Process& process, const Lock& lock) {
    const auto wanted_by = [&](uint32_t waiter) {
        const Thread* thread = process.thread(waiter);
        return thread != nullptr ? thread->wait.kind : WaitKind::None;
    };
    const auto writer = std::ranges::find(lock.waiters, WaitKind::Write, wanted_by);
    for (const uint32_t waiter : lock.waiters) {
        const WaitKind wanted = wanted_by(waiter);
        for (const Owner& owner : lock.owners) {
            // Only a mutex can keep out its own owner.
            if (owner.thread != 0 && wanted != WaitKind::Pulse && excludes(owner.mode, wanted) &&
                (owner.thread != waiter || lock.kind == LockKind::Mutex)) {
                edges_[waiter].push_back({waiter, owner.thread, &lock});
            }
        }
        // A writer that waits goes before new readers.
        if ((wanted == WaitKind::Read || wanted == WaitKind::Upgrade) &&
            writer != lock.waiters.end()) {
            edges_[waiter].push_back({waiter, *writer, &lock});
        }
    }
}

const std::vector<Dependency>& WaitGraph::of(uint32_t waiter) const {
    static const std::vector<Dependency> none;
    const auto found = edges_.find(waiter);
    return found == edges_.end() ? none : found->second;
}

std::vector<std::vector<Dependency>> WaitGraph::cycles() const {
    struct Step {
        uint32_t thread;
        size_t taken;
    };
    std::vector<std::vector<Dependency>> found;
    std::set<uint32_t> seen;
    for (const auto& entry : edges_) {
        std::vector<Step> path;
        if (seen.insert(entry.first).second) {
            path.push_back({entry.first, 0});
        }
        while (!path.empty()) {
            const auto& edges = of(path.back().thread);
            if (path.back().taken == edges.size()) {
                path.pop_back();
                continue;
            }
            const uint32_t next = edges[path.back().taken++].holder;
            if (seen.insert(next).second) {
                path.push_back({next, 0});
            } else if (const auto start = std::ranges::find(path, next, &Step::thread);
                       start != path.end()) {
                std::transform(start, path.end(), std::back_inserter(found.emplace_back()),
                               [&](const Step& step) { return of(step.thread)[step.taken - 1]; });
                path.erase(start, path.end());
            }
        }
    }
    return found;
}

std::vector<uint32_t> WaitGraph::stuck_behind(const std::vector<uint32_t>& threads) const {
    std::multimap<uint32_t, uint32_t> waiters;
    for (const auto& [waiter, edges] : edges_) {
        for (const Dependency& edge : edges) {
            waiters.emplace(edge.holder, waiter);
        }
    }
    std::set<uint32_t> seen(threads.begin(), threads.end());
    std::vector<uint32_t> stuck = threads;
    for (size_t next = 0; next < stuck.size(); ++next) {
        for (auto [at, end] = waiters.equal_range(stuck[next]); at != end; ++at) {
            if (seen.insert(at->second).second) {
                stuck.push_back(at->second);
            }
        }
    }
    return {stuck.begin() + static_cast<ptrdiff_t>(threads.size()), stuck.end()};
}

} // namespace clrscope::process
