#include "clr/bcl/holders.h"
#include "findings/heap_findings.h"
#include "heap/heap_values.h"
#include "heap/summaries.h"
#include "support/text.h"
#include "symbols/csharp_names.h"

namespace clrscope::findings {
namespace {

bool is_queue(const heap::Type& type) {
    return std::ranges::any_of(clr::bcl::kQueues,
                               [&](std::string_view name) { return type.is(name); });
}

// The class library's own queues are parts of other things, and a pool is a queue that is meant to
// be full.
bool is_for_work(const HeapContext& context, heap::ObjectId queue) {
    const heap::Holders& holders = context.analysis->holders();
    const heap::Holders::NodeId node = holders.node_of(queue);
    const heap::Holders::NodeId parent = holders.nodes()[node].parent;
    const std::string& step = holders.step_name(node);
    const heap::Type* type = parent != heap::Holders::kNoNode
                                 ? &context.analysis->heap().types[holders.nodes()[parent].type]
                                 : nullptr;
    const std::string holder = type != nullptr ? type->name : step.substr(step.rfind(' ') + 1);
    const bool only_carries = holder.starts_with("System.Collections.") ||
                              holder.starts_with("System.Runtime.CompilerServices.") ||
                              (type != nullptr && type->shape == heap::Shape::Array);
    const bool is_part = type != nullptr && is_queue(*type);
    const std::string names = to_lower(heap::without_type_arguments(holder) + step);
    return !is_part && !contains(names, "pool") && !contains(names, "free") &&
           (only_carries || !symbols::has_framework_name(holder) ||
            (context.analysis->heap().type(queue).is(clr::bcl::kChannel)));
}

} // namespace

void find_queue_backlogs(const HeapContext& context, std::vector<Finding>& out) {
    constexpr uint64_t kFewestItems = 1000;
    const heap::Heap& heap = context.analysis->heap();
    heap::HeapValues values(heap);
    for (const heap::ObjectId queue : context.objects_of(is_queue)) {
        const uint64_t bytes = context.analysis->dominators().retained[queue];
        if (!context.matters(bytes) || !is_for_work(context, queue)) {
            continue;
        }
        const heap::Entries entries(values[queue], 0);
        if (entries.count.value_or(0) >= kFewestItems) {
            out.push_back(
                {"queue-backlog",
                 fmt::format(
                     "The {} at {} has {} that nothing has taken, which retain {}. Its "
                     "reader has stopped, or is slower than its writers. Look for the reader "
                     "with `clrscope dump analyze`, or bound the queue so that writers wait.",
                     heap.type(queue).name, context.path_to(queue),
                     counted(entries.count.value_or(0), "item"), format_bytes(bytes)),
                 bytes, false, heap.address(queue)});
        }
    }
}

} // namespace clrscope::findings
