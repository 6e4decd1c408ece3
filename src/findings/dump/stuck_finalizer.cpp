#include "clr/bcl/waiting.h"
#include "findings/dump/dump_findings.h"
#include "process/logical_stacks.h"
#include "process/stacks.h"
#include "process/wait_graph.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

using namespace process;

// The runtime's own waits, as for a collection or the JIT, are no fault of the finalizer.
bool has_asked_to_wait(const Thread& thread) {
    const auto newest = std::ranges::find(thread.frames, FrameKind::Managed, &Frame::kind);
    return !thread.is_in_runtime || thread.wait.kind == WaitKind::Monitor ||
           (newest != thread.frames.end() && newest->name.starts_with("System.Threading."));
}

bool is_exiting(const Process& process) {
    return std::ranges::any_of(process.threads, [](const Thread& thread) {
        return (thread.name == "main" && newest_own_frame(thread.frames) == nullptr) ||
               std::ranges::any_of(clr::bcl::kExiting, [&](std::string_view name) {
                   return has_frame(thread.frames, name);
               });
    });
}

uint64_t hash_of(const Stack& frames) {
    uint64_t hash = 0;
    for (const Frame& frame : frames) {
        hash = hash * 31 + frame.address;
    }
    return hash;
}

} // namespace

void find_stuck_finalizer(const Process& process, const WaitGraph& graph, Diagnoses& out) {
    const auto thread = std::ranges::find(process.threads, true, &Thread::is_finalizer);
    if (thread == process.threads.end() || !thread->is_blocked ||
        thread->os_id == process.cause.thread || !has_asked_to_wait(*thread)) {
        return;
    }
    const Stack& frames = thread->frames;
    auto finalizer = std::ranges::find_if(
        frames, [](const Frame& frame) { return frame.name.ends_with(".Finalize"); });
    const bool exits = finalizer == frames.end() && is_exiting(process);
    if (const auto outermost = std::find_if(frames.rbegin(), frames.rend(), is_of_program);
        finalizer == frames.end() && outermost != frames.rend()) {
        finalizer = outermost.base() - 1;
    }
    if (finalizer == frames.end()) {
        return;
    }
    // The outermost of the library's frames is the one that the program called.
    const auto own = std::find_if(frames.begin(), finalizer, is_of_program);
    const auto call =
        std::find_if(std::make_reverse_iterator(own), frames.rend(),
                     [](const Frame& frame) { return frame.kind != FrameKind::Stub; });
    std::string wait = call == frames.rend() ? "" : " in " + call->name;
    if (const auto& edges = graph.of(thread->os_id);
        !edges.empty() && edges[0].lock != nullptr && edges[0].lock->kind != LockKind::Semaphore) {
        wait = fmt::format(" for {}, which {} holds,", label_of(*edges[0].lock),
                           label_of_party(process, edges[0].holder));
    }
    const uint64_t due = process.collector.due_finalizers;
    out.push_back(
        {"blocked-finalizer",
         fmt::format("The finalizer thread waits{} under {}{}, and {} behind it. {}", wait,
                     exits ? "the ProcessExit handler " : "", place_of(*finalizer),
                     counted(due, "object") + (due == 1 ? " is queued" : " are queued"),
                     exits ? "The process cannot end until the handler returns."
                           : "There is only one such thread, so a finalizer must never wait."),
         {thread->os_id},
         true,
         hash_of(frames)});
}

} // namespace clrscope::findings
