// What the `dump` commands say, in tables.

#include "process/logical_stacks.h"
#include "process/stacks.h"
#include "reports/dump/dump_parts.h"
#include "reports/heap_reports.h"
#include "serve/dumps.h"

#include <set>

namespace clrscope::serve {
namespace {

using namespace process;
using reports::array_of;

constexpr size_t kMostRuns = 1000;

// What it waits for and what it throws.
std::vector<std::string> all_states_of(const Process& process, const Thread& thread) {
    std::vector<std::string> states = reports::states_of(process, thread);
    const bool is_told = !states.empty() && states[0].starts_with("waiting for");
    const std::string awaited =
        is_told || newest_own_frame(thread.frames) == nullptr
            ? ""
            : awaited_text(process, logical_stack_of(process, thread.os_id));
    if (thread.is_blocked && !awaited.empty()) {
        states.insert(states.begin(), "waiting for: " + awaited);
    }
    return states;
}

Json stack_json(const Process& process, const reports::Threads& group) {
    const Stack& frames = group[0]->frames;
    std::set<std::string> states;
    for (const Thread* thread : group) {
        std::ranges::move(all_states_of(process, *thread), std::inserter(states, states.end()));
    }
    const auto run_json = [&](const Run& run) {
        return Json{{"repeats", run.repeats},
                    {"frames", array_of(std::span(frames).subspan(run.start, run.length),
                                        [&](const Frame& frame) {
                                            return reports::frame_json(process, frame);
                                        })}};
    };
    const auto thread_json = [&](const Thread* thread) {
        Json json = reports::thread_json(process, thread->os_id);
        json["label"] = reports::thread_text(*thread);
        return json;
    };
    const std::vector<Run> runs = fold_recursion(frames);
    return {{"threads", array_of(group, thread_json)},
            {"states", states},
            {"runs", array_of(reports::first_of(runs, kMostRuns), run_json)},
            {"cut", runs.size() > kMostRuns}};
}

// Of the `threads` with these ids, or of all. With `mine`, of those in the program's code.
Json stacks_json(const Process& process, const Request& request) {
    const std::vector<std::string> ids = split(request.text("threads"), '.');
    reports::Threads threads = find_threads(process, "");
    std::erase_if(threads, [&](const Thread* thread) {
        return (!ids.empty() && std::ranges::count(ids, std::to_string(thread->os_id)) == 0) ||
               (request.has("mine") && std::ranges::none_of(thread->frames, is_of_program));
    });
    return {{"thread_count", threads.size()},
            {"stacks", table_json(request, {"stacks", "", 50},
                                  array_of(reports::ranked_stacks(threads), [&](const auto& group) {
                                      return stack_json(process, group);
                                  }))}};
}

// The one that has crashed, or hangs, or else is in the program's code.
uint32_t first_of_interest(const jobs::Diagnosed& seen) {
    const Process& process = seen.dump.process;
    if (process.cause.thread == 0 && !seen.found.empty() && !seen.found[0].threads.empty()) {
        return seen.found[0].threads[0];
    }
    const auto groups = reports::ranked_stacks(threads_of_interest(process));
    return groups.empty() ? 0 : groups[0][0]->os_id;
}

// Of the thread `tid`.
Json variables_json(Dumps& dumps, const Request& request) {
    auto reading = dumps.get(dumps.is_live() ? "frames" : "analyze");
    const uint64_t id = request.number("tid", first_of_interest(reading->seen));
    if (reading->seen.dump.process.thread(id) == nullptr) {
        fail("there is no thread {}. Choose one under Stacks.", id);
    }
    reading = dumps.get("frames", std::to_string(id));
    const Process& process = reading->seen.dump.process;
    const Thread& thread = *process.thread(id);
    Json whole;
    reports::write_variables(
        {.dump = &reading->seen.dump, .out = nullptr, .json = true, .taken = &whole}, {&thread});
    Json json = std::move(whole["threads"][0]);
    const auto all = std::ranges::count(thread.frames, FrameKind::Managed, &Frame::kind);
    json["frames"] =
        table_json(request, {"frames", "", 40}, json["frames"], static_cast<size_t>(all));
    json["states"] = all_states_of(process, thread);
    json["threads"] = Json::array();
    for (const Thread& each : process.threads) {
        if (each.managed_id != 0 || &each == &thread) {
            json["threads"].push_back({std::to_string(each.os_id),
                                       reports::thread_text(each) + in_own_frame(each.frames)});
        }
    }
    json["findings"] = std::move(whole["findings"]);
    return json;
}

} // namespace

void add_dump_routes(Dumps& dumps, Routes& routes) {
    routes["dump/findings"] = [&](const Request&) {
        const auto reading = dumps.get("analyze");
        const Process& process = reading->seen.dump.process;
        return Json{{"title", reports::heap_title(process.origin)},
                    {"threads", process.threads.size()},
                    {"findings", reports::diagnoses_json(process, reading->seen.found)}};
    };
    routes["dump/stacks"] = [&](const Request& request) {
        return stacks_json(dumps.get("analyze")->seen.dump.process, request);
    };
    routes["dump/locks"] = [&](const Request&) {
        return lock_graph_json(dumps.get("analyze")->seen.dump.process);
    };
    routes["dump/frames"] = [&](const Request& request) { return variables_json(dumps, request); };
    const auto add = [&](const std::string& part, const std::vector<TableForm>& tables) {
        routes["dump/" + part] = [&dumps, part, tables](const Request& request) {
            const auto reading = dumps.get(part);
            Json json = with_tables(request, reading->json, tables);
            json["findings"] = reading->json["findings"];
            return json;
        };
    };
    add("async", {{"stacks"}});
    add("requests", {{"requests"}});
    add("async-locals", {{"threads"}, {"tasks"}});
    add("exceptions", {{"threads", "", 10}, {"exceptions", "", 20}});
    add("threadpool", {{"work", "-count"}, {"timers", "-count"}});
    add("memory", {{"owners", "-bytes"}, {"unowned", "-bytes"}});
}

} // namespace clrscope::serve
