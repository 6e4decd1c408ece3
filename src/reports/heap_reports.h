#pragma once

// What each `heap` command prints, as text or as JSON.

#include "formats/output.h"
#include "heap/growth.h"
#include "heap/sql.h"

#include "heap/choice.h"
#include <nlohmann/json_fwd.hpp>

namespace clrscope::reports {

struct HeapView {
    heap::Analysis* analysis;
    formats::Output* out;
    bool json = false;
    uint32_t limit = 0;                      // zero if the user gave none
    nlohmann::ordered_json* taken = nullptr; // gets the JSON, in place of `out`

    const heap::Heap& heap() const { return analysis->heap(); }
    size_t most(size_t usual) const { return limit != 0 ? limit : usual; }
    // For a list that scripts get whole.
    size_t most_in_text(size_t usual) const { return most(json ? SIZE_MAX : usual); }
};

// "Shop (pid 7), .NET 10.0.1, server GC, from a fork that paused it for 18 ms".
std::string heap_title(const heap::Origin& origin);

void write_heap_stats(const HeapView& view, bool only_reachable, bool with_retained);
void write_heap_findings(const HeapView& view);
void write_heap_regions(const HeapView& view);
void write_heap_handles(const HeapView& view);
void write_heap_strings(const HeapView& view);
void write_heap_objects(const HeapView& view, const std::vector<bool>& types, bool only_reachable);
// With a `depth` of one, the objects that it refers to are not opened.
void write_heap_value(const HeapView& view, const heap::PathEnd& end, uint32_t depth);
void write_heap_statics(const HeapView& view, const std::vector<heap::Statics>& all,
                        uint32_t depth);
void write_heap_dominators(const HeapView& view, heap::ObjectId start);
void write_paths_to_object(const HeapView& view, heap::ObjectId object);
void write_paths_to_types(const HeapView& view, const std::vector<bool>& types);
void write_heap_diff(const HeapView& view, const heap::Baseline& before);
void write_query_result(const HeapView& view, heap::Query& query);
// False if the heap is corrupt.
bool write_heap_verdict(const HeapView& view);

} // namespace clrscope::reports
