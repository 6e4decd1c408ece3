#include "process/logical_stacks.h"
#include "process/stacks.h"
#include "reports/dump/dump_parts.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace process;

Json request_json(const Process& process, const Request& request) {
    const LogicalStack stack = logical_stack_of(process, request.party);
    const std::string awaited = awaited_text(process, stack);
    return {{"method", request.method},
            {"path", request.path},
            {"age_seconds", request.age ? Json(to_seconds(*request.age)) : Json()},
            {"thread", process.thread(request.party) != nullptr
                           ? thread_json(process, static_cast<uint32_t>(request.party))
                           : Json()},
            {"waits_for", awaited.empty() ? Json() : Json(awaited)},
            {"frames", frames_json(process, stack.frames)}};
}

// Those with the same logical stack.
struct LikeRequests {
    LogicalStack stack;
    std::vector<const Request*> requests;
};

std::vector<LikeRequests> merge_requests(const Process& process) {
    std::vector<LikeRequests> groups;
    std::map<std::string, size_t> numbers;
    for (const Request& request : process.pending.requests) {
        LogicalStack stack = logical_stack_of(process, request.party);
        std::string key = stack.awaited;
        for (const Frame& frame : stack.frames) {
            add_to_key(frame, key);
        }
        const auto [place, is_new] = numbers.try_emplace(key, groups.size());
        if (is_new) {
            groups.push_back({std::move(stack), {}});
        }
        groups[place->second].requests.push_back(&request);
    }
    return groups;
}

} // namespace

void write_logical_stack(const DumpView& view, const LogicalStack& stack, size_t most_lines) {
    const std::string awaited = awaited_text(view.process(), stack);
    view.out->print("  {}\n", awaited.empty() ? "running" : "waiting for: " + printable(awaited));
    write_stack(view, stack.frames, 4, most_lines);
    view.out->write("\n");
}

void write_requests_in_flight(const DumpView& view) {
    const Process& process = view.process();
    const std::vector<Request>& requests = process.pending.requests;
    const size_t most = view.most(10);
    if (view.json) {
        end_dump_json(view,
                      {{"requests", array_of(first_of(requests, most), [&](const Request& each) {
                            return request_json(process, each);
                        })}});
        return;
    }
    begin_dump_text(view);
    if (requests.empty()) {
        return write_none(view, "request is in flight in Kestrel");
    }
    view.out->print("{} in flight, the oldest first. Those with the same stack stand together.\n\n",
                    counted(requests.size(), "request"));
    const std::vector<LikeRequests> groups = merge_requests(process);
    for (const LikeRequests& group : first_of(groups, most)) {
        for (const Request* each : first_of(group.requests, most)) {
            view.out->print("{} {}{}\n", printable(each->method), printable(each->path),
                            each->age ? ", for " + format_time(*each->age) : "");
        }
        write_left_out(view, group.requests.size(), most, "request");
        write_logical_stack(view, group.stack, SIZE_MAX);
    }
    write_left_out(view, groups.size(), most, "stack");
}

} // namespace clrscope::reports
