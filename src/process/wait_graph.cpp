#include "process/wait_graph.h"
#include "process/logical_stacks.h"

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
        lock.kind == LockKind::Semaphore ? add_semaphore(lock) : add_lock(process, lock);
    }
    add_tasks(process.pending);
    std::map<Address, uint32_t> runners;
    std::map<uint32_t, uint32_t> by_managed_id;
    for (const Thread& thread : process.threads) {
        runners[thread.task] = thread.task != 0 ? thread.os_id : 0;
        by_managed_id[thread.managed_id] = thread.managed_id != 0 ? thread.os_id : 0;
    }
    for (const Thread& thread : process.threads) {
        const Party holder = thread.wait.kind != WaitKind::Task ? by_managed_id[thread.wait.joined]
                             : runners[thread.wait.object] != 0 ? runners[thread.wait.object]
                             : process.pending.task(thread.wait.object) != nullptr
                                 ? thread.wait.object
                                 : 0;
        if (holder != 0) {
            add(thread.os_id, holder);
        }
    }
}

void WaitGraph::add(Party waiter, Party holder, const Lock* lock) {
    edges_[waiter].push_back({waiter, holder, lock});
    waiters_.emplace(holder, waiter);
}

void WaitGraph::add_semaphore(const Lock& lock) {
    const Party own = lock.object.address;
    semaphores_[own] = &lock;
    for (const Party waiter : lock.waiters) {
        add(waiter, own, &lock);
    }
    for (const Party waiter : lock.queued_tasks) {
        add(waiter, own, &lock);
    }
    for (const Party holder : lock.holders.parties) {
        add(own, holder, &lock);
    }
}

void WaitGraph::add_tasks(const PendingWork& pending) {
    for (const PendingTask& task : pending.tasks) {
        if (task.thread != 0) {
            add(task.address, task.thread);
        } else if (task.needs_all) {
            for (const TaskLink& link : pending.awaited_by(task.address)) {
                add(task.address, link.awaited);
            }
        }
    }
}

std::set<Party> WaitGraph::those_that_can_go_on() const {
    std::map<Party, size_t> missing;
    for (const auto& [waiter, edges] : edges_) {
        missing[waiter] = edges.size();
    }
    for (const auto& [party, lock] : semaphores_) {
        missing[party] = lock->holders.are_all && !lock->holders.parties.empty() ? 1 : 0;
    }
    std::set<Party> free;
    std::vector<Party> open;
    for (const auto& entry : waiters_) {
        if (missing[entry.first] == 0 && free.insert(entry.first).second) {
            open.push_back(entry.first);
        }
    }
    while (!open.empty()) {
        auto [at, end] = waiters_.equal_range(open.back());
        for (open.pop_back(); at != end; ++at) {
            if (!free.contains(at->second) && --missing[at->second] == 0) {
                free.insert(at->second);
                open.push_back(at->second);
            }
        }
    }
    return free;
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
                add(waiter, owner.thread, &lock);
            }
        }
        // A writer that waits goes before new readers.
        if ((wanted == WaitKind::Read || wanted == WaitKind::Upgrade) &&
            writer != lock.waiters.end()) {
            add(waiter, *writer, &lock);
        }
    }
}

const std::vector<Dependency>& WaitGraph::of(Party waiter) const {
    static const std::vector<Dependency> none;
    const auto found = edges_.find(waiter);
    return found == edges_.end() ? none : found->second;
}

std::vector<std::vector<Dependency>> WaitGraph::cycles() const {
    struct Step {
        Party party;
        size_t taken;
    };
    std::vector<std::vector<Dependency>> found;
    std::set<Party> seen = those_that_can_go_on();
    for (const auto& entry : edges_) {
        std::vector<Step> path;
        if (seen.insert(entry.first).second) {
            path.push_back({entry.first, 0});
        }
        while (!path.empty()) {
            const auto& edges = of(path.back().party);
            if (path.back().taken == edges.size()) {
                path.pop_back();
                continue;
            }
            const Party next = edges[path.back().taken++].holder;
            if (seen.insert(next).second) {
                path.push_back({next, 0});
            } else if (const auto start = std::ranges::find(path, next, &Step::party);
                       start != path.end()) {
                std::transform(start, path.end(), std::back_inserter(found.emplace_back()),
                               [&](const Step& step) { return of(step.party)[step.taken - 1]; });
                path.erase(start, path.end());
            }
        }
    }
    return found;
}

std::vector<Party> WaitGraph::stuck_behind(const std::vector<Party>& parties) const {
    std::set<Party> seen(parties.begin(), parties.end());
    std::vector<Party> stuck = parties;
    for (size_t next = 0; next < stuck.size(); ++next) {
        for (auto [at, end] = waiters_.equal_range(stuck[next]); at != end; ++at) {
            if (seen.insert(at->second).second) {
                stuck.push_back(at->second);
            }
        }
    }
    return {stuck.begin() + static_cast<ptrdiff_t>(parties.size()), stuck.end()};
}

Sufferers::Sufferers(const Process& process, const WaitGraph& graph,
                     const std::vector<Party>& parties) {
    constexpr Nanos kLeastAge = kSecond / 2;
    std::vector<Party> all = graph.stuck_behind(parties);
    all.insert(all.end(), parties.begin(), parties.end());
    std::ranges::sort(all);
    std::set<Party> serving;
    for (const Request& request : process.pending.requests) {
        serving.insert(request.party);
        if (std::ranges::binary_search(all, request.party)) {
            requests.push_back(&request);
        }
    }
    if (std::ranges::none_of(requests, [&](const Request* request) {
            return request->age.value_or(kLeastAge) >= kLeastAge;
        })) {
        requests.clear();
    }
    for (const Thread& thread : process.threads) {
        if (std::ranges::binary_search(all, Party{thread.os_id}) &&
            !serving.contains(thread.os_id) &&
            std::ranges::none_of(logical_stack_of(process, thread.os_id).frames,
                                 clr::bcl::runs_host, &Frame::name)) {
            threads.push_back(thread.os_id);
        }
    }
}

} // namespace clrscope::process
