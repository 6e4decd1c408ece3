#pragma once

#include "profile/table.h"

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

} // namespace clrscope::profile
