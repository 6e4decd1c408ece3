#include "findings/dump/dump_findings.h"
#include "process/stacks.h"

#include <fmt/format.h>

namespace clrscope::findings {
namespace {

using namespace process;

std::string cause_text(const Thread& thread) {
    const Frame& leaf = lasting_frames(thread).front();
    if (leaf.kind == FrameKind::Native) {
        return fmt::format("It {} {}, called{} without a GC transition. A function that is marked "
                           "[SuppressGCTransition] must never block or take long.",
                           thread.is_blocked ? "is blocked in" : "is in", leaf.name,
                           in_own_frame(thread.frames));
    }
    return fmt::format("It runs{} and does not reach a safe point. The runtime stops such code "
                       "with the signal SIGRTMIN: see that nothing blocks or takes that signal.",
                       in_own_frame(thread.frames));
}

} // namespace

// A thread that runs is stopped within microseconds, so one look cannot tell that it never is.
// Stopping a busy process for a dump even provokes that state.
void find_held_up_collection(const Process& process, bool is_looked_at_again, Diagnoses& out) {
    for (const Thread& thread : process.threads) {
        if (!process.collector.is_suspending || !thread.is_cooperative || thread.is_in_runtime ||
            thread.frames.empty() || thread.os_id == process.cause.thread) {
            continue;
        }
        const std::string who = label_of(process, thread.os_id);
        if (is_looked_at_again || thread.is_blocked) {
            out.push_back(
                {"gc-held-up",
                 fmt::format(
                     "A GC waits for {}, and every other managed thread waits for the GC. {}", who,
                     cause_text(thread)),
                 {thread.os_id},
                 true,
                 process.collector.progress});
        } else {
            out.push_back(
                {"collection-starting",
                 fmt::format("A GC was waiting for {}, which was running{}. That is usual for a "
                             "moment. If the process hangs, this thread holds it up: `clrscope "
                             "dump analyze` on the running process tells.",
                             who, in_own_frame(thread.frames)),
                 {thread.os_id},
                 false,
                 0,
                 false});
        }
    }
}

} // namespace clrscope::findings
