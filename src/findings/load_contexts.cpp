#include "findings/heap_findings.h"
#include "support/text.h"

namespace clrscope::findings {

void find_stuck_load_contexts(const HeapContext& context, std::vector<Finding>& out) {
    const heap::Heap& heap = context.analysis->heap();
    const heap::Holders& holders = context.analysis->holders();
    // By their root, and by the first type of theirs on the path, which may be none.
    std::map<std::pair<std::string, std::string>, std::vector<heap::UnloadingContext>> stuck;
    for (const heap::UnloadingContext& each : heap.unloading_contexts) {
        const heap::Holders::NodeId node = holders.node_of(each.loader);
        if (node == heap::Holders::kNoNode ||
            heap.roots[holders.nodes()[node].root].kind > heap::RootKind::Stack) {
            continue;
        }
        const auto path = holders.path_to(node);
        const auto own = std::ranges::find_if(path, [&](heap::Holders::NodeId step) {
            return heap.types[holders.nodes()[step].type].is_collectible;
        });
        stuck[{holders.step_name(path[0]),
               own != path.end() ? heap.types[holders.nodes()[*own].type].name : ""}]
            .push_back(each);
    }
    for (const auto& [cause, contexts] : stuck) {
        uint64_t bytes = 0;
        for (const heap::UnloadingContext& each : contexts) {
            bytes += context.analysis->dominators().retained[each.loader];
        }
        out.push_back(
            {"load-context-leak",
             fmt::format(
                 "Unload was called on {}, but {} still refers to {}. With their static "
                 "fields they retain {}, beside their code. `clrscope heap why {}` shows the "
                 "whole path.",
                 counted(contexts.size(), "AssemblyLoadContext"),
                 context.path_to(contexts[0].loader),
                 cause.second.empty() ? "a type or an assembly of theirs"
                                      : "an object of their type " + cause.second,
                 format_bytes(bytes), shell_word(heap.type(contexts[0].context).name)),
             bytes, false, heap.address(contexts[0].context)});
    }
}

} // namespace clrscope::findings
