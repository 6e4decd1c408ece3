#pragma once

#include "profile/function_totals.h"

namespace clrscope::profile {

struct Neighbour {
    FunctionId function;
    bool inlined; // the callee of the two is
    uint64_t weight;
    bool is_indirect = false; // methods are missing between the two
};

struct LineWeight {
    uint64_t self = 0;
    uint64_t total = 0;
};

struct FunctionDetail {
    FunctionId function{};
    std::vector<Neighbour> callers; // heaviest first
    std::vector<Neighbour> callees;
    std::vector<InlinedHere> inlined_into; // where it has no frame of its own
    std::map<std::pair<FileId, uint32_t>, LineWeight> lines;
};

// The weight that ends in each stack. That of a type or another label is its parent's.
Table<StackId, uint64_t> self_weights(const Profile& profile, const Selection& selection);

// By whole name, by its last parts, or by a pattern, in that order. Fails unless one name fits.
FunctionId find_function(const Profile& profile, const Table<FunctionId, FunctionTotals>& totals,
                         const std::string& wanted);

// The function's self time by the nearest managed method or marker above it, heaviest first.
std::vector<Neighbour> nearest_managed_callers(const Profile& profile, const CallTree& tree,
                                               FunctionId function);

FunctionDetail function_detail(const Profile& profile, const Selection& selection,
                               const CallTree& tree,
                               const Table<FunctionId, FunctionTotals>& totals,
                               FunctionId function);

} // namespace clrscope::profile
