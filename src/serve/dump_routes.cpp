#include "serve/shown.h"

#include "process/stacks.h"
#include "process/wait_graph.h"
#include "reports/dump/dump_parts.h"
#include "reports/heap_reports.h"

#include "process/logical_stacks.h"
#include <set>

namespace clrscope::serve {
namespace {

using namespace process;
using reports::array_of;

constexpr size_t kMostRuns = 1000;

Json stack_json(const Process& process, const reports::Threads& group) {
    const Stack& frames = group[0]->frames;
    std::set<std::string> states;
    for (const Thread* thread : group) {
        for (std::string& state : reports::states_of(process, *thread)) {
            states.insert(std::move(state));
        }
    }
    const auto frame_json = [&](const Frame& frame) {
        Json json = reports::frame_json(process, frame);
        json["mine"] = is_of_program(frame);
        return json;
    };
    const auto run_json = [&](const Run& run) {
        return Json{
            {"repeats", run.repeats},
            {"frames", array_of(std::span(frames).subspan(run.start, run.length), frame_json)}};
    };
    const auto thread_json = [&](const Thread* thread) {
        return reports::thread_json(process, thread->os_id);
    };
    const std::vector<Run> runs = fold_recursion(frames);
    return {{"threads", array_of(group, thread_json)},
            {"states", states},
            {"runs", array_of(reports::first_of(runs, kMostRuns), run_json)},
            {"cut", runs.size() > kMostRuns}};
}

Json stacks_json(const Process& process) {
    const auto groups = reports::ranked_stacks(find_threads(process, ""));
    return {{"stacks",
             array_of(groups, [&](const auto& group) { return stack_json(process, group); })}};
}

// Threads, tasks and locks, with an edge from each to what it waits for.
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
                add_edge(thread_node(waiter), lock_node(lock), "waits for", false);
            }
        }
    }

    Json json() const {
        const auto value_of = [](const auto& entry) { return entry.second; };
        return {{"nodes", array_of(nodes_, value_of)}, {"edges", array_of(edges_, value_of)}};
    }

private:
    void add(const Dependency& each, bool in_cycle) {
        if (each.lock != nullptr && each.lock->kind == LockKind::Semaphore) {
            const std::string lock = lock_node(*each.lock);
            return each.waiter == each.lock->object.address
                       ? add_edge(lock, thread_node(each.holder), "owned by", in_cycle)
                       : add_edge(thread_node(each.waiter), lock, "waits for", in_cycle);
        }
        const std::string waiter = thread_node(each.waiter);
        const std::string holder = thread_node(each.holder);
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

    std::string thread_node(Party party) {
        std::string id = std::to_string(party);
        const Thread* thread = process_->thread(party);
        const Frame* frame = thread != nullptr ? newest_own_frame(thread->frames) : nullptr;
        nodes_[id] = {{"id", id},
                      {"kind", "thread"},
                      {"name", label_of_party(*process_, party)},
                      {"detail", frame != nullptr ? place_of(*frame) : ""}};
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
    std::map<std::string, Json> nodes_;
    std::map<std::pair<std::string, std::string>, Json> edges_;
};

} // namespace

void add_dump_routes(Dumps& dumps, Routes& routes) {
    const auto shown = [&dumps] {
        auto dump = dumps.get();
        if (!dump) {
            fail("the threads have not been read yet. Read them first.");
        }
        return dump;
    };
    routes["dump/findings"] = [=](const Request&) {
        const auto seen = shown();
        const Process& process = seen->dump.process;
        return Json{{"title", reports::heap_title(process.origin)},
                    {"threads", process.threads.size()},
                    {"findings", reports::diagnoses_json(process, seen->found)}};
    };
    routes["dump/stacks"] = [=](const Request&) { return stacks_json(shown()->dump.process); };
    routes["dump/locks"] = [=](const Request&) { return LockGraph(shown()->dump.process).json(); };
}

} // namespace clrscope::serve
