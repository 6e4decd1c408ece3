#pragma once

// What the heap reports share.

#include "findings/heap_findings.h"
#include "heap/paths.h"
#include "heap/values.h"
#include "reports/heap_reports.h"
#include "reports/json_parts.h"
#include "reports/text_table.h"

namespace clrscope::reports {

using Findings = std::vector<findings::Finding>;

constexpr std::string_view kNoValues =
    "The snapshot holds no values of strings and fields. Take one with --values to see them.";
constexpr std::string_view kNoFields =
    "A .gcdump file holds no fields. `heap why` shows what refers to the object.";

// Fails for a heap from a .gcdump file, which lacks `what`.
void need_more_than_graph(const heap::Heap& heap, std::string_view what);

// The title, what could not be read, and the findings.
void begin_heap_text(const HeapView& view, const Findings& found = {});
// Adds the same to the JSON, and writes it.
void end_heap_json(const HeapView& view, Json json, const Findings& found = {});
// That rows are left out, if any are.
void write_rest(const HeapView& view, uint64_t shown, uint64_t total, std::string_view noun);

std::string signed_bytes(int64_t bytes);
std::string signed_count(int64_t count);

// The start of a string in quotes, or the length of an array. Empty for anything else.
std::string glimpse(const heap::Heap& heap, heap::ObjectId object);
// Its address and type, and the glimpse.
std::string object_text(const heap::Heap& heap, heap::ObjectId object);
Json object_json(const heap::Heap& heap, heap::ObjectId object);
// With its generation and what it retains.
Json placed_object_json(heap::Analysis& analysis, heap::ObjectId object);
// Empty if it is not known.
std::string generation_text(const heap::Heap& heap, heap::ObjectId object, std::string_view prefix);
Json origin_json(const heap::Origin& origin);
Json totals_json(const heap::Totals& totals, size_t most);
Json cell_json(const heap::Cell& cell);
// One value with its exact type, the fields of a struct, and so many items of a collection.
Json value_tree_json(const heap::Heap& heap, const heap::PathEnd& end, size_t items);
// Fails if the query needs values that the heap lacks.
void check_values(const heap::Query& query, const heap::Heap& heap);

void write_path(const HeapView& view, const heap::Path& path, bool is_merged, size_t indent = 2);
Json path_json(const heap::Heap& heap, const heap::Path& path);
Json duplicates_json(heap::Analysis& analysis, const heap::Duplicates& group);

// Those whose own objects have grown.
std::span<const heap::PathChange> grown_paths(const heap::Growth& growth);
// With what could not be read of the old heap.
Findings growth_findings(const heap::Baseline& before, heap::Analysis& after,
                         const heap::Growth& growth);
Json type_change_json(const heap::TypeChange& row);
Json path_change_json(heap::Analysis& analysis, const heap::PathChange& path);

} // namespace clrscope::reports
