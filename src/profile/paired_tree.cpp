#include "profile/paired_tree.h"

#include "base/short_text.h"
#include "profile/depth_first.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>

namespace clrscope::profile {
namespace {

class PairedTreeBuilder {
public:
    explicit PairedTreeBuilder(PairedTree& tree) : tree_(&tree) {}

    uint32_t child(uint32_t parent, NameId name) {
        const auto [place, is_new] = children_.try_emplace({parent, name}, tree_->nodes.size());
        if (is_new) {
            tree_->nodes.push_back({parent, name, {}, {}, {}});
        }
        return place->second;
    }

    void sum_up() {
        for (size_t index = tree_->nodes.size(); index-- > 0;) {
            PairedTree::Node& node = tree_->nodes[index];
            node.total += node.self;
            node.own += node.self;
            if (index != 0) {
                tree_->nodes[node.parent].total += node.total;
                tree_->nodes[node.parent].own +=
                    tree_->names[node.name].is_label ? node.self : Pair();
            }
        }
    }

private:
    PairedTree* tree_;
    absl::flat_hash_map<std::pair<uint32_t, NameId>, uint32_t> children_;
};

// Samples, waits and collections come by chance, and so their number varies as its own mean.
double variance_of(const Analysis& analysis, const Weight& weight, uint64_t guessed) {
    const auto total = static_cast<double>(weight.total);
    const std::string& metric = analysis.selection.metric;
    if (guessed != 0) {
        return total * static_cast<double>(guessed);
    }
    if (!analysis.profile.import.only_stacks &&
        (analysis.metric().unit == Unit::Bytes || metric == kExceptionsMetric ||
         metric == kCallsMetric)) {
        return weight.variance;
    }
    return total * total / static_cast<double>(std::max<uint64_t>(weight.samples, 1));
}

void add_side(const Analysis& analysis, size_t side, const Table<FunctionId, NameId>& names,
              PairedTree& tree, PairedTreeBuilder& builder) {
    const Profile& profile = analysis.profile;
    const uint64_t guessed = guessed_sample_weight(analysis);
    const auto totals = stack_totals(profile, analysis.selection);
    Table<StackId, uint32_t> nodes(profile.stacks.size());
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (id == StackId::Empty || totals[id] == 0) {
            return;
        }
        uint32_t node = nodes[stack.parent];
        for (const Frame& frame : profile.locations[stack.location].frames) {
            if (tree.nodes[node].name != names[frame.function] ||
                profile.functions[frame.function].kind != FunctionKind::Nameless) {
                node = builder.child(node, names[frame.function]);
            }
        }
        nodes[id] = node;
        const Weight& weight = analysis.selection.by_stack[id];
        tree.nodes[node].self.sides[side].total += weight.total;
        tree.nodes[node].self.sides[side].variance += variance_of(analysis, weight, guessed);
    });
    for (const Inlining& inlining : profile.inlinings) {
        tree.inlinings.emplace(names[inlining.caller], names[inlining.callee]);
    }
}

} // namespace

Pair& Pair::operator+=(const Pair& other) {
    for (size_t side = 0; side < sides.size(); ++side) {
        sides[side].total += other.sides[side].total;
        sides[side].variance += other.sides[side].variance;
    }
    return *this;
}

double Pair::deviation() const {
    return std::sqrt(sides[0].variance + sides[1].variance);
}

// Most stacks are seen once, so the middle one of the lighter half weighs about one sample.
uint64_t guessed_sample_weight(const Analysis& analysis) {
    if (analysis.selection.weight.samples != 0) {
        return 0;
    }
    std::vector<uint64_t> weights;
    for (const Weight& weight : analysis.selection.by_stack) {
        if (weight.total != 0) {
            weights.push_back(weight.total);
        }
    }
    std::ranges::sort(weights);
    // With few stacks, none need be that rare. No sampler in use is slower than this.
    constexpr Nanos kLongestPeriod = 20 * kMillisecond;
    const uint64_t most = analysis.metric().unit == Unit::Nanoseconds ? kLongestPeriod : UINT64_MAX;
    return weights.empty() ? 0 : std::min(weights[weights.size() / 4], most);
}

PairedTree pair_up(const Analysis& before, const Analysis& after) {
    PairedTree tree;
    PairedTreeBuilder builder(tree);
    absl::flat_hash_map<std::string_view, NameId> known;
    for (const size_t side : {1U, 0U}) {
        const Analysis& analysis = side == 0 ? before : after;
        Table<FunctionId, NameId> names;
        for (const Function& function : analysis.profile.functions) {
            const auto [place, is_new] = known.try_emplace(function.name, tree.names.size());
            if (is_new) {
                tree.names.push_back({function.name, "", function.is_label(),
                                      function.kind == FunctionKind::Managed});
            }
            if (std::string& module = tree.names[place->second].module; module.empty()) {
                module = base_name(analysis.profile.modules[function.module].path);
            }
            names.add(place->second);
        }
        add_side(analysis, side, names, tree, builder);
    }
    builder.sum_up();
    return tree;
}

std::vector<PairedTree::Sums> PairedTree::by_function() const {
    struct Link {
        NodeId parent;
    };
    Table<NodeId, Link> links;
    for (const Node& node : nodes) {
        links.add({static_cast<NodeId>(node.parent)});
    }
    std::vector<Sums> sums(names.size());
    std::vector<uint32_t> depths(names.size());
    walk_depth_first(
        links,
        [&](NodeId id) {
            const Node& node = nodes[index_of(id)];
            sums[node.name].self += node.own;
            sums[node.name].total += depths[node.name]++ == 0 ? node.total : Pair();
        },
        [&](NodeId id) { --depths[nodes[index_of(id)].name]; });
    return sums;
}

PairedTree PairedTree::folded(const std::set<Edge>& edges) const {
    PairedTree result{names, std::vector<Node>(1), inlinings};
    PairedTreeBuilder builder(result);
    std::vector<uint32_t> places(nodes.size());
    for (size_t index = 1; index < nodes.size(); ++index) {
        const uint32_t above = places[nodes[index].parent];
        places[index] = edges.contains({result.nodes[above].name, nodes[index].name})
                            ? above
                            : builder.child(above, nodes[index].name);
        result.nodes[places[index]].self += nodes[index].self;
    }
    builder.sum_up();
    return result;
}

std::vector<std::string_view> PairedTree::stack_of(uint32_t node) const {
    std::vector<std::string_view> stack;
    for (; node != 0; node = nodes[node].parent) {
        stack.push_back(names[nodes[node].name].text);
    }
    std::ranges::reverse(stack);
    return stack;
}

} // namespace clrscope::profile
