#pragma once

#include "heap/heap.h"

namespace clrscope::heap {

// An object dominates those that every path from a root reaches through it, and so retains them.
struct Dominators {
    // The reachable objects, each after its dominator.
    os::Column<ObjectId> order;
    // The nearest one. No object if there is none, or the object is dead.
    os::Column<ObjectId> dominator;
    // With its own size. Zero if the object is dead.
    os::Column<uint64_t> retained;
};

Dominators find_dominators(const Heap& heap);

// For each group of types, the bytes that its objects retain. One that another object of the group
// retains is not counted again.
std::vector<uint64_t> retained_by_group(const Heap& heap, const Dominators& dominators,
                                        const std::vector<uint32_t>& group_of_type);

} // namespace clrscope::heap
