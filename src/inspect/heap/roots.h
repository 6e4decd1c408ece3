#pragma once

#include "heap/heap.h"
#include "runtime/facts.h"

namespace clrscope::inspect {

using namespace runtime;

// What holds objects, still by their addresses. A part that could not be read is empty.
struct RawRoots {
    std::optional<HandleList> handles;
    std::optional<std::vector<StaticSlot>> statics;
    std::vector<std::optional<ThreadRoots>> threads; // as in the layout
    std::vector<Address> due_for_finalizer;
    bool has_finalizer_queue = true;
    std::string trouble;
};

RawRoots read_roots(const Image& image, const HeapLayout& layout);

// Once the heap has its objects.
void add_handles(const RawRoots& raw, heap::Heap& heap);
// Once it has its edges too. What is missing becomes a gap.
void add_roots(const RawRoots& raw, const HeapLayout& layout, heap::Heap& heap);

} // namespace clrscope::inspect
