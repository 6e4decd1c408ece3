#pragma once

#include "profile/call_tree.h"

namespace clrscope::profile {

struct InlinedHere {
    FunctionId function;
    bool certain;
};

// A label's weight is self weight of the function above it too.
// A stack counts once towards a function's total, however often the function is in it.
struct FunctionTotals {
    uint64_t self = 0;
    uint64_t total = 0;
    uint64_t inlined = 0; // the part of the total spent as an inlined frame
    // What is inlined in it and shows no frame there, so that its time is part of this one's own.
    std::vector<InlinedHere> inlined_here;
};

Table<FunctionId, FunctionTotals> function_totals(const Profile& profile, const CallTree& tree);

// The functions that have any weight, heaviest first, without labels.
std::vector<FunctionId> rank_functions(const Profile& profile,
                                       const Table<FunctionId, FunctionTotals>& totals,
                                       uint64_t FunctionTotals::* by);

} // namespace clrscope::profile
