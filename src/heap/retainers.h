#pragma once

#include "heap/analysis.h"

#include <absl/container/flat_hash_map.h>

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

    // Node zero is above the tops, and has no object.
    size_t size() const { return nodes_.size(); }
    uint32_t parent_of(uint32_t id) const { return nodes_[id].parent; }
    // With the children that retain at least so much, and theirs down to `levels`.
    Retainer describe(uint32_t id, uint64_t least, size_t most, uint32_t levels) const;

private:
    struct Node {
        uint32_t parent = 0;
        uint32_t depth = 0;
        ObjectId example = kNoObject;
        uint64_t count = 0;
        uint64_t bytes = 0;
        uint64_t retained = 0;
        std::vector<uint32_t> children;
    };
    using Key = std::tuple<uint32_t, TypeId, uint64_t>;

    uint32_t add(ObjectId object, uint32_t parent);
    std::vector<uint32_t> largest_children(uint32_t id, uint64_t least, size_t most) const;
    std::string holder_of(ObjectId object) const;

    const Heap* heap_;
    const Dominators* dominators_;
    std::vector<Node> nodes_;
    absl::flat_hash_map<Key, uint32_t> ids_;
    absl::flat_hash_map<ObjectId, uint32_t> root_of_;
};

// The part of that tree that matters.
std::vector<Retainer> find_retainers(Analysis& analysis, ObjectId start, size_t most);

} // namespace clrscope::heap
