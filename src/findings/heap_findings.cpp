#include "findings/heap_findings.h"

namespace clrscope::findings {

std::string HeapContext::path_to(heap::ObjectId object) const {
    return analysis->holders().path_text(analysis->holders().node_of(object));
}

std::vector<heap::ObjectId>
HeapContext::objects_of(const std::function<bool(const heap::Type&)>& wanted) const {
    const heap::Heap& heap = analysis->heap();
    const heap::ObjectSet& reachable = analysis->reachable();
    std::vector<bool> types(heap.types.size());
    std::transform(heap.types.begin(), heap.types.end(), types.begin(), wanted);
    std::vector<heap::ObjectId> objects;
    for (heap::ObjectId object = 0; object < heap.count(); ++object) {
        if (types[heap.type_id(object)] && reachable.has(object)) {
            objects.push_back(object);
        }
    }
    return objects;
}

std::vector<heap::ObjectId> HeapContext::objects_of_class(std::string_view plain_name) const {
    return objects_of([&](const heap::Type& type) { return type.is(plain_name); });
}

std::string commonest_type(const heap::Heap& heap, const std::map<heap::TypeId, uint64_t>& counts) {
    const auto commonest =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    return counts.empty()
               ? ""
               : (counts.size() == 1 ? "" : "mostly ") + heap.types[commonest->first].name;
}

std::vector<Finding> find_in_heap(heap::Analysis& analysis) {
    const HeapContext context{&analysis, heap::total_by_type(analysis, true, false).counted.bytes};
    std::vector<Finding> found;
    if (analysis.heap().is_only_graph()) {
        return {{"only-graph",
                 "Leaks and waste are told from fields, text and free space, which a .gcdump file "
                 "lacks, so none were looked for. `heap dominators` shows what retains most.",
                 0, true}};
    }
    for (const auto rule :
         {find_blocked_finalizer, find_event_leaks, find_timer_leaks, find_forgotten_registrations,
          find_undisposed_services, find_unbounded_caches, find_queue_backlogs,
          find_stuck_load_contexts, find_native_memory, find_duplicate_strings, find_sparse_arrays,
          find_fragmentation, find_large_collections}) {
        rule(context, found);
    }
    std::ranges::stable_sort(found, std::greater(), &Finding::cost);
    return found;
}

std::vector<Finding> gaps_as_findings(const std::vector<heap::Gap>& gaps) {
    std::vector<Finding> found;
    found.reserve(gaps.size());
    for (const heap::Gap& gap : gaps) {
        found.push_back({gap.kind, gap.message, 0, true});
    }
    return found;
}

} // namespace clrscope::findings
