#include "findings/dump/dump_findings.h"
#include "process/stacks.h"

#include <fmt/format.h>

namespace clrscope::findings {
namespace {

using namespace process;

// A thread in managed code is stopped within microseconds, unless something is wrong with it. One
// that sleeps or runs a library's code cannot be stopped at all.
bool cannot_be_stopped(const Thread& thread) {
    return thread.is_blocked ||
           (!thread.frames.empty() && thread.frames[0].kind == FrameKind::Native);
}

} // namespace

void find_held_up_collection(const Process& process, bool is_looked_at_again, Diagnoses& out) {
    for (const Thread& thread : process.threads) {
        if (!process.collector.is_suspending || !thread.is_cooperative || thread.is_in_runtime ||
            thread.frames.empty() || !(is_looked_at_again || cannot_be_stopped(thread))) {
            continue;
        }
        const Frame& leaf = thread.frames[0];
        out.push_back(
            {"gc-held-up",
             fmt::format(
                 "A collection waits for {}, and every other managed thread waits for the "
                 "collection. {}",
                 label_of(process, thread.os_id),
                 leaf.kind == FrameKind::Native
                     ? fmt::format(
                           "It {} {}, called{} without leaving the collector's control. A function "
                           "that is marked [SuppressGCTransition] must never block or take long.",
                           thread.is_blocked ? "is blocked in" : "runs", leaf.name,
                           in_own_frame(thread.frames))
                     : fmt::format(
                           "It runs{} and does not reach a safe point. The runtime stops such code "
                           "with the signal SIGRTMIN: see that nothing blocks or takes that "
                           "signal.",
                           in_own_frame(thread.frames))),
             {thread.os_id},
             true});
    }
}

} // namespace clrscope::findings
