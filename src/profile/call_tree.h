#pragma once

#include "profile/category.h"
#include "profile/selection.h"

namespace clrscope::profile {

enum class NodeId : uint32_t { Root };

struct Node {
    NodeId parent = NodeId::Root; // always a lower id
    FunctionId function{};
    uint64_t self = 0;
    uint64_t total = 0;
    bool inlined = false;
    Category category = Category::Native;
};

// The selected stacks, merged by function. A run of nameless frames of one module is one frame.
struct CallTree {
    Table<NodeId, Node> nodes{1};
    std::array<uint64_t, kCategoryNames.size()> running_by_category{};
    Weight truncated;
};

// The stacks that have weight, and those above them.
class UsedStacks {
public:
    UsedStacks(const Profile& profile, const Selection& selection);

    bool has(StackId stack) const { return is_used_[index_of(stack)]; }
    // No tree of them has more nodes. Room that is reserved and not used costs no memory, while a
    // table that grows is there twice for a moment.
    size_t frames() const { return frames_; }

private:
    std::vector<bool> is_used_;
    size_t frames_ = 0;
};

CallTree build_call_tree(const Profile& profile, const Selection& selection);
// Sets each node's total from the self weights.
void sum_up(CallTree& tree);

// Each stack's weight with that of all stacks below it.
Table<StackId, uint64_t> stack_totals(const Profile& profile, const Selection& selection);

// From the root along the heaviest callee, to where most of the remaining time is spent.
std::vector<NodeId> hot_path(const CallTree& tree);

} // namespace clrscope::profile
