#pragma once

#include "heap/analysis.h"

namespace clrscope::heap {

// The tree of dominators, in which the objects of one type under one node are merged.
struct Retainer {
    // The root or the field that refers to the example. Empty if several objects hold it.
    std::string holder;
    ObjectId example = kNoObject; // the one that retains most
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t retained = 0;
    std::vector<Retainer> children; // the largest first, without those of no weight
};

// From the top, or from one object.
std::vector<Retainer> find_retainers(Analysis& analysis, ObjectId start, size_t most);

} // namespace clrscope::heap
