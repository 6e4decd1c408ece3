#include "profile/call_tree.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::profile {
namespace {

class TreeBuilder {
public:
    TreeBuilder(const Profile& profile, CallTree& tree) : tree_(&tree) {
        for (const Function& function : profile.functions) {
            traits_.add(
                {own_category(profile, function), function.kind == FunctionKind::Nameless,
                 function.kind == FunctionKind::Marker && function.name == kTruncatedMarker});
        }
    }

    NodeId descend(NodeId node, const Location& location) {
        for (const Frame& frame : location.frames) {
            node = child(node, frame.function, &frame != location.frames.data());
        }
        return node;
    }

    bool is_truncated(NodeId node) const { return truncated_[node] != 0; }

private:
    struct Traits {
        std::optional<Category> category;
        bool nameless;
        bool truncates;
    };

    NodeId child(NodeId parent, FunctionId function, bool inlined) {
        const Traits& traits = traits_[function];
        auto& nodes = tree_->nodes;
        if (traits.nameless && parent != NodeId::Root && nodes[parent].function == function) {
            return parent;
        }
        const uint64_t key =
            (index_of(parent) << 32U) | (index_of(function) << 1U) | (inlined ? 1 : 0);
        const auto [place, is_new] = children_.try_emplace(key);
        if (is_new) {
            place->second = nodes.add({parent, function, 0, 0, inlined,
                                       category_under(nodes[parent].category, traits.category)});
            truncated_.add(traits.truncates ? 1 : truncated_[parent]);
        }
        return place->second;
    }

    CallTree* tree_;
    Table<FunctionId, Traits> traits_;
    Table<NodeId, uint8_t> truncated_{1};
    absl::flat_hash_map<uint64_t, NodeId> children_;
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

CallTree build_call_tree(const Profile& profile, const Selection& selection) {
    CallTree tree;
    TreeBuilder builder(profile, tree);
    const auto totals = stack_totals(profile, selection);
    Table<StackId, NodeId> node_of(profile.stacks.size());
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (id == StackId::Empty || totals[id] == 0) {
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
