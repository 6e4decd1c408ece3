#pragma once

#include "profile/table.h"

#include <map>

namespace clrscope::profile {

// Walks a tree whose rows name their `parent`, with row zero as the root, which is not visited.
// Children come in the order of their ids. It does not recurse, since stacks can be very deep.
template <class Id, class Row, class Enter, class Leave>
void walk_depth_first(const Table<Id, Row>& tree, const Enter& enter, const Leave& leave) {
    constexpr Id kRoot{};
    Table<Id, Id> first_child(tree.size());
    Table<Id, Id> next_sibling(tree.size());
    tree.for_each_backwards([&](Id id, const Row& row) {
        if (id != kRoot) {
            next_sibling[id] = first_child[row.parent];
            first_child[row.parent] = id;
        }
    });
    for (Id at = first_child[kRoot]; at != kRoot;) {
        enter(at);
        if (first_child[at] != kRoot) {
            at = first_child[at];
            continue;
        }
        leave(at);
        while (at != kRoot && next_sibling[at] == kRoot) {
            at = tree[at].parent;
            if (at != kRoot) {
                leave(at);
            }
        }
        at = next_sibling[at];
    }
}

// Sums weights by key along a depth-first walk, so that recursion counts each stack once.
template <class Key> class OncePerStack {
public:
    void enter(const Key& key, uint64_t weight) {
        Sum& sum = sums_[key];
        sum.weight += sum.depth++ == 0 ? weight : 0;
    }
    void leave(const Key& key) { --sums_[key].depth; }

    template <class Visit> void for_each(const Visit& visit) const {
        for (const auto& [key, sum] : sums_) {
            visit(key, sum.weight);
        }
    }

private:
    struct Sum {
        uint64_t weight = 0;
        size_t depth = 0;
    };
    std::map<Key, Sum> sums_;
};

} // namespace clrscope::profile
