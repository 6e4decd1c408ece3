#include "findings/heap_findings.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

// A collection may just have queued these, and a finalizer that runs takes them off in no time.
constexpr uint64_t kLongQueue = 1000;

bool is_waiting(const std::string& method) {
    return (method.starts_with("System.Threading.") || method.starts_with("Interop.")) &&
           (contains(method, "Wait") || contains(method, "Sleep") || contains(method, "Enter") ||
            contains(method, "Join"));
}

} // namespace

void find_blocked_finalizer(const HeapContext& context, std::vector<Finding>& out) {
    const heap::Heap& heap = context.analysis->heap();
    const auto& stack = heap.finalizer_stack;
    const auto finalizer = std::ranges::find_if(
        stack, [](const std::string& method) { return method.ends_with(".Finalize"); });
    heap::Amount queued;
    for (const heap::Root& root : heap.roots) {
        if (root.kind == heap::RootKind::Finalizer) {
            queued.add({1, context.analysis->dominators().retained[root.object]});
        }
    }
    const bool waits = finalizer != stack.end() && is_waiting(stack.front());
    if (finalizer == stack.end() || queued.count < (waits ? 1 : kLongQueue)) {
        return;
    }
    // The outermost of the library's methods is the one that the program called.
    const auto call = std::find_if_not(stack.begin(), finalizer, [](const std::string& method) {
        return method.starts_with("System.") || method.starts_with("Interop.");
    });
    out.push_back(
        {waits ? "blocked-finalizer" : "finalizer-backlog",
         fmt::format(
             "The finalizer thread {} {}, and {} behind it, retaining {}. There is only one "
             "such thread, so a finalizer must never wait or take long.",
             waits && call != stack.begin() ? fmt::format("waits in {} under", call[-1]) : "is in",
             *finalizer,
             counted(queued.count, "object") + (queued.count == 1 ? " is queued" : " are queued"),
             format_bytes(queued.bytes)),
         waits ? kFatal : queued.bytes, false,
         heap.address(
             std::ranges::find(heap.roots, heap::RootKind::Finalizer, &heap::Root::kind)->object)});
}

} // namespace clrscope::findings
