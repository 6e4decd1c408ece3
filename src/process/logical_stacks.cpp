#include "process/logical_stacks.h"

#include "clr/bcl/await_kinds.h"
#include "clr/bcl/waiting.h"
#include "process/stacks.h"
#include "support/text.h"

#include <ranges>
#include <set>

namespace clrscope::process {
namespace {

namespace bcl = clr::bcl;

Party next_inward(const Process& process, Party party) {
    if (const Thread* thread = process.thread(party)) {
        return thread->wait.kind == WaitKind::Task &&
                       process.pending.task(thread->wait.object) != nullptr
                   ? thread->wait.object
                   : 0;
    }
    const PendingTask* task = process.pending.task(party);
    const auto links = process.pending.awaited_by(party);
    return task != nullptr && task->state == PendingTask::Running ? task->thread
           : links.empty()                                        ? 0
                                                                  : links[0].awaited;
}

} // namespace

LogicalStack logical_stack_of(const Process& process, Party party) {
    std::vector<Party> chain;
    for (std::set<Party> seen; party != 0 && seen.insert(party).second;
         party = next_inward(process, party)) {
        chain.push_back(party);
    }
    LogicalStack stack{{}, chain.empty() ? 0 : chain.back(), ""};
    for (const Party each : chain | std::views::reverse) {
        const PendingTask* task = process.pending.task(each);
        if (const Thread* thread = process.thread(each)) {
            std::ranges::copy_if(
                thread->frames, std::back_inserter(stack.frames),
                [](const Frame& frame) { return frame.kind == FrameKind::Managed; });
        } else if (task != nullptr && task->state != PendingTask::Running) {
            const AwaitPlace& place = process.pending.places[task->place];
            stack.awaited = stack.frames.empty() ? place.awaited : stack.awaited;
            std::ranges::copy_if(
                place.frames, std::back_inserter(stack.frames),
                [](const Frame& frame) { return frame.kind == FrameKind::Managed; });
        }
    }
    return stack;
}

const Frame* own_frame_of(const Process& process, const PendingTask& task) {
    const Stack& frames = process.pending.places[task.place].frames;
    const auto found = std::ranges::find_if(frames, is_of_program);
    return found != frames.end() ? &*found : nullptr;
}

std::string label_of_party(const Process& process, Party party) {
    const PendingTask* task = process.pending.task(party);
    if (task == nullptr) {
        return process.thread(party) != nullptr ? label_of(process, static_cast<uint32_t>(party))
                                                : format_address(party);
    }
    const Frame* own = own_frame_of(process, *task);
    return place_of(own != nullptr ? *own : process.pending.places[task->place].frames[0]);
}

const Frame* pool_wait_in(const Stack& frames) {
    for (const bcl::PoolWait& each : bcl::kPoolWaits) {
        const auto innermost = std::ranges::find_if(
            frames, [&](const Frame& frame) { return frame.name.starts_with(each.library); });
        if (innermost != frames.end() && contains(innermost->name, each.method)) {
            return &*innermost;
        }
    }
    return nullptr;
}

const Frame* newest_calling_frame(const Stack& frames) {
    const auto found = std::ranges::find_if(frames, [](const Frame& frame) {
        return is_of_program(frame) && bcl::kind_of(bcl::kAwaitedClients, frame.name) == nullptr;
    });
    return found != frames.end() ? &*found : nullptr;
}

std::string awaited_text(const Process& process, const LogicalStack& stack) {
    if (pool_wait_in(stack.frames) != nullptr) {
        return "database connection";
    }
    const auto own = std::ranges::find_if(stack.frames, is_of_program);
    if (std::ranges::any_of(stack.frames.begin(), own, bcl::runs_host, &Frame::name)) {
        return "shutdown";
    }
    if (const Thread* thread = process.thread(stack.innermost)) {
        const bool calls_library = own != stack.frames.begin() && own != stack.frames.end();
        return !thread->is_blocked                   ? ""
               : thread->wait.kind != WaitKind::None ? std::string(name_of(thread->wait.kind))
               : calls_library                       ? own[-1].name
                                                     : "system call";
    }
    if (const PendingTask* task = process.pending.task(stack.innermost);
        task != nullptr && task->state == PendingTask::Posted) {
        return "SynchronizationContext";
    }
    std::vector<std::string_view> names;
    names.reserve(stack.frames.size());
    for (const Frame& frame : stack.frames) {
        names.emplace_back(frame.name);
    }
    return std::string(bcl::await_kind(stack.awaited, names));
}

} // namespace clrscope::process
