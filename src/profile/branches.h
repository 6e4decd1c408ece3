#pragma once

// Call trees from their roots or from their leaves, unfolded only as far as they are looked at.

#include "profile/call_tree.h"

#include <span>

namespace clrscope::profile {

// The same for a function in every recording. It has 48 bits, to keep URLs short.
using FunctionKey = uint64_t;
Table<FunctionId, FunctionKey> function_keys(const Profile& profile);

// A call tree, with what it takes to walk it both ways.
struct Side {
    Side(const Profile& source, const Table<FunctionId, FunctionKey>& function_keys,
         const CallTree& call_tree);

    const Profile* profile;
    const Table<FunctionId, FunctionKey>* keys;
    const CallTree* tree;
    Table<NodeId, NodeId> first_child;
    Table<NodeId, NodeId> next_sibling;
};

// The stacks that begin, or end, with the same functions: in one profile and in its baseline.
struct Branch {
    struct Part {
        NodeId node;
        uint32_t side;
        uint64_t weight;
    };

    FunctionKey key = 0;
    const Function* function = nullptr; // null at the root
    const Module* module = nullptr;
    Category category = Category::Native; // of its heaviest part
    std::array<uint64_t, 2> total{};
    std::array<uint64_t, 2> inlined{};
    std::vector<Part> parts;
};

class Branches {
public:
    // `baseline` may be null.
    Branches(const Side& side, const Side* baseline, bool from_leaves)
        : sides_{&side, baseline}, from_leaves_(from_leaves) {}

    Branch root() const;
    // Its callees, or from the leaves its callers. In no order.
    std::vector<Branch> split(const Branch& branch) const;

private:
    std::array<const Side*, 2> sides_;
    bool from_leaves_;
};

// For each node: whether one of the functions is at it or below it, or with `upwards` above it.
Table<NodeId, uint8_t> nodes_leading_to(const CallTree& tree,
                                        const Table<FunctionId, uint8_t>& functions, bool upwards);
// The weight of the stacks that hold any of the functions.
uint64_t weight_through(const CallTree& tree, const Table<FunctionId, uint8_t>& functions);

} // namespace clrscope::profile
