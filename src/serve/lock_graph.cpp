#include "process/logical_stacks.h"
#include "process/stacks.h"
#include "process/wait_graph.h"
#include "reports/json_parts.h"
#include "serve/dumps.h"
#include "support/text.h"

#include <set>

namespace clrscope::serve {
namespace {

using namespace process;
using reports::array_of;

class LockGraph {
public:
    explicit LockGraph(const Process& process) : process_(&process) {
        const WaitGraph waits(process);
        for (const auto& cycle : waits.cycles()) {
            for (const Dependency& each : cycle) {
                add(each, true);
            }
        }
        for (const Thread& thread : process.threads) {
            for (const Dependency& each : waits.of(thread.os_id)) {
                add(each, false);
            }
        }
        // No thread may be known to hold these.
        for (const Lock& lock : process.locks) {
            for (const uint32_t waiter : lock.waiters) {
                add_edge(party_node(waiter), lock_node(lock), "waits for", false);
            }
            if (!awaited_.contains(&lock)) {
                add_async_waiters(lock);
            }
        }
    }

    Json json() const {
        const auto value_of = [](const auto& entry) { return entry.second; };
        return {{"nodes", array_of(nodes_, value_of)}, {"edges", array_of(edges_, value_of)}};
    }

private:
    void add_async_waiters(const Lock& lock) {
        for (const Tally& each : lock.async_waiters) {
            const std::string id = fmt::format("{:#x} {}", lock.object.address, each.name);
            nodes_[id] = {{"id", id},
                          {"kind", "task"},
                          {"name", each.name},
                          {"detail", counted(each.count, "task")}};
            add_edge(id, lock_node(lock), "waits for", false);
        }
    }

    void add(const Dependency& each, bool in_cycle) {
        if (each.lock != nullptr && process_->thread(each.waiter) == nullptr &&
            each.waiter != each.lock->object.address) {
            awaited_.insert(each.lock);
        }
        if (each.lock != nullptr && each.lock->kind == LockKind::Semaphore) {
            const std::string lock = lock_node(*each.lock);
            return each.waiter == each.lock->object.address
                       ? add_edge(lock, party_node(each.holder), "owned by", in_cycle)
                       : add_edge(party_node(each.waiter), lock, "waits for", in_cycle);
        }
        const std::string waiter = party_node(each.waiter);
        const std::string holder = party_node(each.holder);
        if (each.lock == nullptr) {
            return add_edge(waiter, holder, "waits for", in_cycle);
        }
        add_edge(waiter, lock_node(*each.lock), "waits for", in_cycle);
        add_edge(lock_node(*each.lock), holder, "owned by", in_cycle);
    }

    void add_edge(const std::string& from, const std::string& to, const char* label,
                  bool in_cycle) {
        edges_.try_emplace(
            {from, to}, Json{{"from", from}, {"to", to}, {"label", label}, {"deadlock", in_cycle}});
    }

    std::string party_node(Party party) {
        std::string id = std::to_string(party);
        const Thread* thread = process_->thread(party);
        const Frame* frame = thread != nullptr ? newest_own_frame(thread->frames) : nullptr;
        nodes_[id] = {{"id", id},
                      {"kind", thread != nullptr ? "thread" : "task"},
                      {"name", label_of_party(*process_, party)},
                      {"detail", frame != nullptr    ? place_of(*frame)
                                 : thread != nullptr ? ""
                                                     : "async method"}};
        return id;
    }

    std::string lock_node(const Lock& lock) {
        std::string id = format_address(lock.object.address);
        nodes_[id] = {
            {"id", id},
            {"kind", lock.object.type.empty() ? "native-lock" : "lock"},
            {"name", lock.name.empty() ? fmt::format("{} {}", lock.object.type, id) : lock.name},
            {"detail", name_of(lock.kind)}};
        return id;
    }

    const Process* process_;
    std::set<const Lock*> awaited_; // by an async method that has its node
    std::map<std::string, Json> nodes_;
    std::map<std::pair<std::string, std::string>, Json> edges_;
};

} // namespace

Json lock_graph_json(const Process& process) {
    return LockGraph(process).json();
}

} // namespace clrscope::serve
