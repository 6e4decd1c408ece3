#pragma once

#include "profile/call_tree.h"

#include <functional>

namespace clrscope::profile {

// How weight gets to the last frames of stacks, which for allocations are their types. Column zero
// has those, column one their callers, and so on.
struct Flows {
    struct Place {
        size_t column = 0;
        std::optional<FunctionId> function; // nothing for all the lighter ones together
        Category category = Category::Native;
        uint64_t weight = 0;
    };

    std::vector<Place> places;
    std::map<std::pair<size_t, size_t>, uint64_t> links; // by the places of caller and callee
};

Flows flows_of(const CallTree& tree, size_t columns, size_t most_in_a_column,
               const std::function<bool(FunctionId)>& takes_last);

} // namespace clrscope::profile
