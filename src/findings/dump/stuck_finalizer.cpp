#include "findings/dump/dump_findings.h"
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

uint64_t hash_of(const Stack& frames) {
    uint64_t hash = 0;
    for (const Frame& frame : frames) {
        hash = hash * 31 + frame.address;
    }
    return hash;
}

} // namespace

void find_stuck_finalizer(const Process& process, Diagnoses& out) {
    const auto thread = std::ranges::find(process.threads, true, &Thread::is_finalizer);
    if (thread == process.threads.end() || !thread->is_blocked ||
        thread->os_id == process.cause.thread || !has_asked_to_wait(*thread)) {
        return;
    }
    const Stack& frames = thread->frames;
    const auto finalizer = std::ranges::find_if(
        frames, [](const Frame& frame) { return frame.name.ends_with(".Finalize"); });
    if (finalizer == frames.end()) {
        return;
    }
    // The outermost of the library's frames is the one that the program called.
    const auto own = std::find_if(frames.begin(), finalizer, is_of_program);
    const auto call =
        std::find_if(std::make_reverse_iterator(own), frames.rend(),
                     [](const Frame& frame) { return frame.kind != FrameKind::Stub; });
    std::string wait = call == frames.rend() ? "" : " in " + call->name;
    const WaitGraph graph(process);
    if (const auto& edges = graph.of(thread->os_id); !edges.empty() && edges[0].lock != nullptr) {
        wait = fmt::format(" for {}, which {} holds,", label_of(*edges[0].lock),
                           label_of(process, edges[0].holder));
    }
    const uint64_t due = process.collector.due_finalizers;
    out.push_back({"blocked-finalizer",
                   fmt::format("The finalizer thread waits{} under {}, and {} behind it. There is "
                               "only one such thread, so a "
                               "finalizer must never wait.",
                               wait, place_of(*finalizer),
                               counted(due, "object") + (due == 1 ? " is queued" : " are queued")),
                   {thread->os_id},
                   true,
                   hash_of(frames)});
}

} // namespace clrscope::findings
