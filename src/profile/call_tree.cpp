#include "profile/call_tree.h"

#include "profile/child_index.h"

namespace clrscope::profile {
namespace {

class TreeBuilder {
public:
    TreeBuilder(const Profile& profile, CallTree& tree) : tree_(&tree), children_(tree.nodes) {
        for (const Function& function : profile.functions) {
            traits_.add({own_category(profile, function), function.kind == FunctionKind::Nameless,
                         function.kind == FunctionKind::Marker && function.name == kTruncatedMarker,
                         function.stands_for_missing_calls()});
        }
    }

    NodeId descend(NodeId node, const Location& location) {
        for (const Frame& frame : location.frames) {
            node = child(node, frame.function, &frame != location.frames.data());
        }
        return node;
    }

    bool is_truncated(NodeId node) const { return truncated_[index_of(node)]; }

private:
    struct Traits {
        std::optional<Category> category;
        bool nameless;
        bool truncates;
        bool is_gap;
    };
    struct KeyOf {
        uint64_t operator()(const Node& node) const {
            return (index_of(node.parent) << 32U) | (index_of(node.function) << 1U) |
                   (node.inlined ? 1 : 0);
        }
    };

    NodeId child(NodeId parent, FunctionId function, bool inlined) {
        const Traits& traits = traits_[function];
        auto& nodes = tree_->nodes;
        if (traits.nameless && parent != NodeId::Root && nodes[parent].function == function) {
            return parent;
        }
        const NodeId id = children_.add({parent, function, 0, 0, inlined && !traits.is_gap,
                                         category_under(nodes[parent].category, traits.category)});
        if (index_of(id) == truncated_.size()) {
            truncated_.push_back(traits.truncates || is_truncated(parent));
        }
        return id;
    }

    CallTree* tree_;
    Table<FunctionId, Traits> traits_;
    std::vector<bool> truncated_{false};
    ChildIndex<NodeId, Node, KeyOf> children_;
};

} // namespace

Table<StackId, uint64_t> stack_totals(const Profile& profile, const Selection& selection) {
    Table<StackId, uint64_t> totals(profile.stacks.size());
    profile.stacks.for_each_backwards([&](StackId id, const Stack& stack) {
        totals[id] += selection.by_stack[id].total;
        totals[stack.parent] += id != StackId::Empty ? totals[id] : 0;
    });
    return totals;
}

UsedStacks::UsedStacks(const Profile& profile, const Selection& selection)
    : is_used_(profile.stacks.size()) {
    selection.by_stack.for_each([&](StackId id, const Weight& weight) {
        for (; weight.total != 0 && id != StackId::Empty && !has(id);
             id = profile.stacks[id].parent) {
            is_used_[index_of(id)] = true;
            frames_ += profile.locations[profile.stacks[id].location].frames.size();
        }
    });
}

CallTree build_call_tree(const Profile& profile, const Selection& selection) {
    CallTree tree;
    TreeBuilder builder(profile, tree);
    const UsedStacks used(profile, selection);
    tree.nodes.reserve(used.frames() + 1);
    Table<StackId, NodeId> node_of(profile.stacks.size());
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (!used.has(id)) {
            return;
        }
        node_of[id] = builder.descend(node_of[stack.parent], profile.locations[stack.location]);
        if (const Weight& weight = selection.by_stack[id]; weight.total != 0) {
            Node& node = tree.nodes[node_of[id]];
            node.self += weight.total;
            tree.running_by_category[index_of(node.category)] += weight.total - weight.blocked;
            tree.truncated += builder.is_truncated(node_of[id]) ? weight : Weight{};
        }
    });
    sum_up(tree);
    return tree;
}

void sum_up(CallTree& tree) {
    tree.nodes.for_each_backwards([&](NodeId id, const Node& node) {
        tree.nodes[id].total += node.self;
        tree.nodes[node.parent].total += id != NodeId::Root ? node.total : 0;
    });
}

std::vector<NodeId> hot_path(const CallTree& tree) {
    Table<NodeId, NodeId> heaviest(tree.nodes.size());
    tree.nodes.for_each([&](NodeId id, const Node& node) {
        NodeId& best = heaviest[node.parent];
        if (id != NodeId::Root && (best == NodeId::Root || node.total > tree.nodes[best].total)) {
            best = id;
        }
    });
    std::vector<NodeId> path;
    const uint64_t smallest = tree.nodes[NodeId::Root].total / 100;
    for (NodeId next = heaviest[NodeId::Root]; next != NodeId::Root; next = heaviest[next]) {
        const Node& node = tree.nodes[next];
        if (node.total < tree.nodes[node.parent].self || node.total < smallest) {
            break;
        }
        path.push_back(next);
    }
    return path;
}

} // namespace clrscope::profile
