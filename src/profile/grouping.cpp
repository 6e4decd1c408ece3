#include "profile/grouping.h"

#include "base/short_text.h"
#include "support/text.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::profile {
namespace {

struct Traits {
    FunctionId shown{};
    bool is_marker = false;
    bool is_folded = false;
};

bool is_folded(const Profile& profile, const Groups& groups, FunctionId id,
               const std::string& pattern) {
    const std::string& space = profile.functions[groups.by_namespace[id]].name;
    return matches_glob(pattern, profile.functions[id].name) ||
           matches_glob(pattern, profile.functions[groups.by_module[id]].name) ||
           matches_glob(pattern, space) || space.starts_with(pattern + ".");
}

Table<FunctionId, Traits> traits_of(const Profile& profile, const Groups& groups,
                                    const Grouping& grouping) {
    Table<FunctionId, Traits> traits;
    groups.by_module.for_each([&](FunctionId id, FunctionId module) {
        using Level = Grouping::Level;
        const Function& function = profile.functions[id];
        const FunctionId group = grouping.level == Level::Module ? module : groups.by_namespace[id];
        // That a stack is cut must never be hidden.
        const bool folds = function.name != kTruncatedMarker &&
                           std::ranges::any_of(grouping.folded, [&](const std::string& pattern) {
                               return is_folded(profile, groups, id, pattern);
                           });
        // Where frames are left out on purpose, it would only take the weight of those under it.
        const bool is_needless =
            function.stands_for_missing_calls() &&
            (grouping.only_mine || grouping.level != Level::Function || !grouping.folded.empty());
        traits.add({grouping.level == Level::Function ? id : group,
                    function.kind == FunctionKind::Marker, folds || is_needless});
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
    return groups;
}

CallTree regroup(const Profile& profile, const Groups& groups, const CallTree& tree,
                 const Grouping& grouping) {
    const auto traits = traits_of(profile, groups, grouping);
    const bool in_groups = grouping.level != Grouping::Level::Function;
    Builder builder;
    auto& nodes = builder.tree.nodes;
    Table<NodeId, NodeId> moved(tree.nodes.size());
    tree.nodes.for_each([&](NodeId id, const Node& node) {
        if (id == NodeId::Root) {
            return;
        }
        const Traits& own = traits[node.function];
        const bool is_near_mine =
            node.category == Category::User || tree.nodes[node.parent].category == Category::User;
        const bool is_hidden =
            own.is_folded || (grouping.only_mine && !own.is_marker && !is_near_mine);
        NodeId at = moved[node.parent];
        const bool stays_in_group =
            in_groups && at != NodeId::Root && nodes[at].function == own.shown;
        if (!is_hidden && !stays_in_group) {
            at = builder.child(at, own.shown, node.inlined && !in_groups, node.category);
        }
        moved[id] = at;
        if (at == NodeId::Root && node.self != 0) {
            // A stack with no frame left still needs one.
            at = builder.child(at, grouping.only_mine ? groups.not_mine : own.shown, false,
                               grouping.only_mine ? Category::Native : node.category);
        }
        nodes[at].self += node.self;
    });
    sum_up(builder.tree);
    return std::move(builder.tree);
}

} // namespace clrscope::profile
