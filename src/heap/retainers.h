#pragma once

#include "heap/analysis.h"

namespace clrscope::heap {

// The tree of dominators, in which the objects of one type under one node are merged.
struct Retainer {
    uint32_t id = 0;
    // The root or the field that refers to the example. Empty if several objects hold it.
    std::string holder;
    ObjectId example = kNoObject; // the one that retains most
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t retained = 0;
    std::vector<Retainer> children; // the largest first, without those of no weight
};

class RetainerTree {
public:
    // From the top, or from one object. What lies deeper is in its node's `retained` alone.
    RetainerTree(Analysis& analysis, ObjectId start, uint32_t deepest);
    ~RetainerTree();

    // Node zero is above the tops, and has no object.
    size_t size() const;
    uint32_t parent_of(uint32_t id) const;
    // With the children that retain at least so much, and theirs down to `levels`.
    Retainer describe(uint32_t id, uint64_t least, size_t most, uint32_t levels) const;

private:
    class Nodes;
    std::unique_ptr<Nodes> nodes_;
};

// The part of that tree that matters.
std::vector<Retainer> find_retainers(Analysis& analysis, ObjectId start, size_t most);

} // namespace clrscope::heap
