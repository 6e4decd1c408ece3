#include "profile/grouping.h"

#include "base/short_text.h"
#include "support/text.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::profile {
namespace {

struct Traits {
    FunctionId shown{};
    bool is_label = false;
    bool is_hidden = false;
    bool collapses = false; // its recursion
};

bool is_folded(const Profile& profile, const Groups& groups, FunctionId id,
               const std::string& pattern) {
    const std::string& space = profile.functions[groups.by_namespace[id]].name;
    return matches_glob(pattern, profile.functions[id].name) ||
           matches_glob(pattern, profile.functions[groups.by_module[id]].name) ||
           matches_glob(pattern, space) || space.starts_with(pattern + ".");
}

bool has_transform(const Groups& groups, const Grouping& grouping, Transform::Kind kind,
                   FunctionId function) {
    return std::ranges::any_of(grouping.transforms, [&](const Transform& each) {
        return each.kind == kind && groups.is(function, each.key);
    });
}

// Goes down a stack, and counts the focuses that it has passed.
class Focuses {
public:
    Focuses(const Groups& groups, const Grouping& grouping) : groups_(&groups) {
        for (const Transform& each : grouping.transforms) {
            if (each.kind == Transform::Focus) {
                keys_.push_back(each.key);
            }
        }
    }

    bool are_all(uint32_t passed) const { return passed == keys_.size(); }
    uint32_t after(uint32_t passed, FunctionId function) const {
        while (passed < keys_.size() && groups_->is(function, keys_[passed])) {
            ++passed;
        }
        return passed;
    }

private:
    const Groups* groups_;
    std::vector<FunctionKey> keys_;
};

Table<FunctionId, Traits> traits_of(const Profile& profile, const Groups& groups,
                                    const Grouping& grouping) {
    Table<FunctionId, Traits> traits;
    groups.by_module.for_each([&](FunctionId id, FunctionId module) {
        using Level = Grouping::Level;
        const Function& function = profile.functions[id];
        const FunctionId group = grouping.level == Level::Module ? module : groups.by_namespace[id];
        const bool folds = has_transform(groups, grouping, Transform::Merge, id) ||
                           (grouping.only_mine && !stays_with_own_code(profile, function)) ||
                           std::ranges::any_of(grouping.folded, [&](const std::string& pattern) {
                               return is_folded(profile, groups, id, pattern);
                           });
        // Where frames are left out on purpose, it would only take the weight of those under it.
        const bool is_needless = function.stands_for_missing_calls() &&
                                 (grouping.level != Level::Function || !grouping.folded.empty());
        // That a stack is cut must never be hidden.
        traits.add({grouping.level == Level::Function ? id : group, function.is_label(),
                    (folds && function.name != kTruncatedMarker) || is_needless,
                    has_transform(groups, grouping, Transform::Recursion, id)});
    });
    return traits;
}

class Builder {
public:
    NodeId child(NodeId parent, FunctionId function, bool inlined, Category category) {
        NodeId& place = children_[{parent, function, inlined}];
        if (place == NodeId::Root) {
            place = tree.nodes.add({parent, function, 0, 0, inlined, category});
        }
        return place;
    }

    // The frame of the function at `node` or above it, or else the root.
    NodeId frame_of(FunctionId function, NodeId node) const {
        while (node != NodeId::Root && tree.nodes[node].function != function) {
            node = tree.nodes[node].parent;
        }
        return node;
    }

    CallTree tree;

private:
    absl::flat_hash_map<std::tuple<NodeId, FunctionId, bool>, NodeId> children_;
};

} // namespace

Groups add_groups(Profile& profile) {
    Groups groups;
    std::map<std::pair<std::string, std::string>, FunctionId> known;
    const size_t count = profile.functions.size();
    for (size_t index = 0; index < count; ++index) {
        const auto id = static_cast<FunctionId>(index);
        const Function function = profile.functions[id];
        const bool is_managed = function.kind == FunctionKind::Managed;
        const auto group = [&](std::string name, ModuleId module) {
            const auto [place, is_new] =
                known.try_emplace({name, std::string(base_name(profile.modules[module].path))});
            if (is_new) {
                place->second = profile.functions.add(
                    {std::move(name), std::min(function.kind, FunctionKind::Native), module});
            }
            return place->second;
        };
        std::string module(base_name(profile.modules[function.module].path));
        if (module.empty()) {
            module = function.kind == FunctionKind::Dynamic ? "(dynamic methods)" : "(no module)";
        }
        const std::string space = function.name.substr(0, function.namespace_length);
        groups.by_module.add(
            function.kind == FunctionKind::Marker ? id : group(module, function.module));
        groups.by_namespace.add(is_managed
                                    ? group(space.empty() ? "(global)" : space, ModuleId::None)
                                    : groups.by_module[id]);
    }
    groups.not_mine = profile.functions.add({std::string(kNotMineMarker)});
    groups.keys = function_keys(profile);
    return groups;
}

bool Grouping::leaves_stacks_out() const {
    return std::ranges::any_of(transforms, [](const Transform& each) {
        return each.kind == Transform::Focus || each.kind == Transform::Drop;
    });
}

Selection narrowed(const Profile& profile, const Groups& groups, Selection selection,
                   const Grouping& grouping) {
    constexpr uint32_t kDropped = UINT32_MAX;
    const Focuses focuses(groups, grouping);
    const UsedStacks used(profile, selection);
    Table<StackId, uint32_t> passed(profile.stacks.size());
    selection.whole_processes = false;
    selection.weight = {};
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        uint32_t& own = passed[id] = passed[stack.parent];
        if (!used.has(id)) {
            return;
        }
        for (const Frame& frame : profile.locations[stack.location].frames) {
            own = has_transform(groups, grouping, Transform::Drop, frame.function)
                      ? kDropped
                      : focuses.after(own, frame.function);
        }
        Weight& weight = selection.by_stack.at(selection.by_stack.place_of(id));
        weight = focuses.are_all(own) ? weight : Weight{};
        selection.weight += weight;
    });
    return selection;
}

CallTree regroup(const Profile& profile, const Groups& groups, const CallTree& tree,
                 const Grouping& grouping) {
    const auto traits = traits_of(profile, groups, grouping);
    const bool in_groups = grouping.level != Grouping::Level::Function;
    const Focuses focuses(groups, grouping);
    Builder builder;
    auto& nodes = builder.tree.nodes;
    const auto not_mine = [&] {
        return builder.child(NodeId::Root, groups.not_mine, false, Category::Native);
    };
    Table<NodeId, NodeId> moved(tree.nodes.size());
    Table<NodeId, uint32_t> passed(tree.nodes.size());
    tree.nodes.for_each([&](NodeId id, const Node& node) {
        passed[id] = id != NodeId::Root ? focuses.after(passed[node.parent], node.function) : 0;
        if (id == NodeId::Root || !focuses.are_all(passed[id])) {
            return;
        }
        const Traits& own = traits[node.function];
        NodeId at = moved[node.parent];
        if (grouping.only_mine && own.is_label && at == NodeId::Root &&
            node.parent != NodeId::Root) {
            at = not_mine();
        }
        const bool stays_in_group =
            in_groups && at != NodeId::Root && nodes[at].function == own.shown;
        if (!own.is_hidden && !stays_in_group) {
            const NodeId outer = builder.frame_of(own.shown, own.collapses ? at : NodeId::Root);
            at = outer != NodeId::Root
                     ? outer
                     : builder.child(at, own.shown, node.inlined && !in_groups, node.category);
        }
        moved[id] = at;
        // A stack with no frame left still needs one.
        if (at == NodeId::Root && node.self != 0) {
            at = grouping.only_mine ? not_mine()
                                    : builder.child(at, own.shown, false, node.category);
        }
        nodes[at].self += node.self;
    });
    sum_up(builder.tree);
    return std::move(builder.tree);
}

} // namespace clrscope::profile
