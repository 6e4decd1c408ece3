#pragma once

#include "profile/paired_tree.h"

namespace clrscope::profile {

// Weight that is in a function on one side and in its caller on the other, as after inlining.
struct Move {
    Edge edge;
    bool is_into_caller = true; // on the new side
    uint64_t weight = 0;        // that the function's frame has lost or gained there
    bool is_known_inlined = false;
};

// Heaviest first.
std::vector<Move> find_moves(const PairedTree& tree,
                             const std::vector<PairedTree::Sums>& functions);

} // namespace clrscope::profile
