#pragma once

#include "findings/finding.h"
#include "heap/growth.h"
#include <functional>
#include <map>

namespace clrscope::findings {

// In these the cost is bytes. The heap must have been read with its contents.
std::vector<Finding> find_in_heap(heap::Analysis& analysis);
std::vector<Finding> find_in_growth(const heap::Baseline& before, heap::Analysis& after,
                                    const heap::Growth& growth);
// What could not be read.
std::vector<Finding> gaps_as_findings(const std::vector<heap::Gap>& gaps);

// "Shop.Order", or "mostly Shop.Order".
std::string commonest_type(const heap::Heap& heap, const std::map<heap::TypeId, uint64_t>& counts);

struct HeapContext {
    heap::Analysis* analysis;
    uint64_t alive_bytes;

    // Waste below a megabyte, or below a twentieth of what is alive, is not worth a word.
    bool matters(uint64_t bytes) const {
        return bytes >= std::max<uint64_t>(1'000'000, alive_bytes / 20);
    }
    std::string path_to(heap::ObjectId object) const;
    // The reachable objects of the types that `wanted` accepts.
    std::vector<heap::ObjectId>
    objects_of(const std::function<bool(const heap::Type&)>& wanted) const;
    // Or of one derived from it.
    std::vector<heap::ObjectId> objects_of_class(std::string_view plain_name) const;
};

// The rules, each in a file of its own.
void find_event_leaks(const HeapContext& context, std::vector<Finding>& out);
void find_timer_leaks(const HeapContext& context, std::vector<Finding>& out);
void find_forgotten_registrations(const HeapContext& context, std::vector<Finding>& out);
void find_undisposed_services(const HeapContext& context, std::vector<Finding>& out);
void find_unbounded_caches(const HeapContext& context, std::vector<Finding>& out);
void find_queue_backlogs(const HeapContext& context, std::vector<Finding>& out);
void find_stuck_load_contexts(const HeapContext& context, std::vector<Finding>& out);
void find_native_memory(const HeapContext& context, std::vector<Finding>& out);
// Those that no earlier finding explains.
void find_large_collections(const HeapContext& context, std::vector<Finding>& out);
void find_duplicate_strings(const HeapContext& context, std::vector<Finding>& out);
void find_sparse_arrays(const HeapContext& context, std::vector<Finding>& out);
void find_fragmentation(const HeapContext& context, std::vector<Finding>& out);
void find_blocked_finalizer(const HeapContext& context, std::vector<Finding>& out);

} // namespace clrscope::findings
