#include "profile/branches.h"

#include "base/short_text.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::profile {
namespace {

// FNV-1a. Keys are kept in URLs, so it must not differ between runs.
uint64_t hash_on(uint64_t hash, std::string_view text) {
    for (const char letter : text) {
        hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001B3U;
    }
    return hash;
}

} // namespace

Table<FunctionId, FunctionKey> function_keys(const Profile& profile) {
    Table<FunctionId, FunctionKey> keys;
    for (const Function& function : profile.functions) {
        const uint64_t hash = hash_on(0xCBF29CE484222325U, function.name) + index_of(function.kind);
        const uint64_t key = hash_on(hash, base_name(profile.modules[function.module].path));
        keys.add((key ^ (key >> 48U)) & 0xFFFF'FFFF'FFFFU);
    }
    return keys;
}

Side::Side(const Profile& source, const Table<FunctionId, FunctionKey>& function_keys,
           const CallTree& call_tree)
    : profile(&source), keys(&function_keys), tree(&call_tree), first_child(tree->nodes.size()),
      next_sibling(tree->nodes.size()) {
    tree->nodes.for_each_backwards([&](NodeId id, const Node& node) {
        if (id != NodeId::Root) {
            next_sibling[id] = std::exchange(first_child[node.parent], id);
        }
    });
}

Branch Branches::root() const {
    Branch root;
    for (uint32_t side = 0; side < sides_.size() && sides_[side] != nullptr; ++side) {
        root.total[side] = sides_[side]->tree->nodes[NodeId::Root].total;
        root.parts.push_back({NodeId::Root, side, root.total[side]});
    }
    return root;
}

std::vector<Branch> Branches::split(const Branch& branch) const {
    std::vector<Branch> children;
    std::vector<uint64_t> heaviest;
    absl::flat_hash_map<FunctionKey, size_t> places;
    const auto add = [&](const Branch::Part& part) {
        const Side& side = *sides_[part.side];
        const Node& node = side.tree->nodes[part.node];
        const FunctionKey key = (*side.keys)[node.function];
        const auto [place, is_new] = places.try_emplace(key, children.size());
        if (is_new) {
            const Function& function = side.profile->functions[node.function];
            children.push_back(
                {key, &function, &side.profile->modules[function.module], {}, {}, {}, {}});
            heaviest.push_back(0);
        }
        Branch& child = children[place->second];
        child.total[part.side] += part.weight;
        child.inlined[part.side] += node.inlined ? part.weight : 0;
        child.parts.push_back(part);
        if (part.weight > heaviest[place->second]) {
            heaviest[place->second] = part.weight;
            child.category = node.category;
        }
    };
    for (const Branch::Part& part : branch.parts) {
        const Side& side = *sides_[part.side];
        const auto& nodes = side.tree->nodes;
        if (!from_leaves_) {
            for (NodeId id = side.first_child[part.node]; id != NodeId::Root;
                 id = side.next_sibling[id]) {
                add({id, part.side, nodes[id].total});
            }
        } else if (part.node == NodeId::Root) {
            nodes.for_each([&](NodeId id, const Node& node) {
                if (node.self != 0) {
                    add({id, part.side, node.self});
                }
            });
        } else if (nodes[part.node].parent != NodeId::Root) {
            add({nodes[part.node].parent, part.side, part.weight});
        }
    }
    return children;
}

Table<NodeId, uint8_t> nodes_leading_to(const CallTree& tree,
                                        const Table<FunctionId, uint8_t>& functions, bool upwards) {
    Table<NodeId, uint8_t> leads(tree.nodes.size());
    const auto visit = [&](NodeId id, const Node& node) {
        if (id != NodeId::Root) {
            leads[id] |= functions[node.function];
            (upwards ? leads[id] : leads[node.parent]) |= leads[upwards ? node.parent : id];
        }
    };
    upwards ? tree.nodes.for_each(visit) : tree.nodes.for_each_backwards(visit);
    return leads;
}

uint64_t weight_through(const CallTree& tree, const Table<FunctionId, uint8_t>& functions) {
    const auto inside = nodes_leading_to(tree, functions, true);
    uint64_t weight = 0;
    tree.nodes.for_each(
        [&](NodeId id, const Node& node) { weight += inside[id] != 0 ? node.self : 0; });
    return weight;
}

} // namespace clrscope::profile
