#include "profile/paired_tree.h"

#include "base/short_text.h"
#include "profile/child_index.h"
#include "profile/share_error.h"
#include "symbols/distinct_names.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>

namespace clrscope::profile {
namespace {

class PairedTreeBuilder {
public:
    explicit PairedTreeBuilder(PairedTree& tree) : tree_(&tree), children_(tree.nodes) {}

    NodeId child(NodeId parent, NameId name) { return children_.add({parent, name}); }

    Pair& self_of(NodeId node) {
        uint32_t& place = tree_->nodes[node].self;
        if (place == 0) {
            place = static_cast<uint32_t>(tree_->selves.size());
            tree_->selves.emplace_back();
        }
        return tree_->selves[place];
    }

private:
    struct KeyOf {
        uint64_t operator()(const PairedTree::Node& node) const {
            return (index_of(node.parent) << 32U) | node.name;
        }
    };

    PairedTree* tree_;
    ChildIndex<NodeId, PairedTree::Node, KeyOf> children_;
};

// Gives a function the same number on both sides, and different functions different numbers.
class PairedNames {
public:
    PairedNames(const Profile& before, const Profile& after)
        : is_qualified_(qualifies(before) && qualifies(after)) {
        for (const Profile* profile : {&before, &after}) {
            absl::flat_hash_map<std::string_view, std::string_view> modules;
            for (const Function& function : profile->functions) {
                const std::string_view module = base_name(profile->modules[function.module].path);
                if (!module.empty() &&
                    modules.try_emplace(name_of(function), module).first->second != module) {
                    in_several_modules_.insert(name_of(function));
                }
            }
        }
    }

    NameId add(const Profile& profile, const Function& function,
               std::vector<PairedTree::Name>& names) {
        const std::string_view module = base_name(profile.modules[function.module].path);
        const std::string_view name = name_of(function);
        const auto [place, is_new] = known_.try_emplace(
            {name, in_several_modules_.contains(name) ? module : ""}, names.size());
        if (is_new) {
            names.push_back({function.name, "", function.is_label(),
                             function.kind == FunctionKind::Managed,
                             function.kind >= FunctionKind::Native});
            spellings_.push_back({function.name, std::string(name), ""});
        }
        if (std::string& own = names[place->second].module; own.empty()) {
            own = module;
        }
        return place->second;
    }

    // Each side may have only one of two namesakes.
    void tell_apart(std::vector<PairedTree::Name>& names) const {
        std::vector<std::string> texts = symbols::distinct_names(spellings_);
        for (size_t index = 0; index < texts.size(); ++index) {
            names[index].text = std::move(texts[index]);
        }
    }

private:
    // Other tools' files, and recordings of the first release, have only the usual names.
    static bool qualifies(const Profile& profile) {
        return std::ranges::any_of(profile.functions,
                                   [](const Function& each) { return !each.qualified.empty(); });
    }

    std::string_view name_of(const Function& function) const {
        return is_qualified_ ? function.longest_name() : function.name;
    }

    bool is_qualified_;
    std::set<std::string_view> in_several_modules_;
    absl::flat_hash_map<std::pair<std::string_view, std::string_view>, NameId> known_;
    std::vector<symbols::Spellings> spellings_{1};
};

// Samples, waits and collections come by chance, and so their number varies as its own mean.
double variance_of(const Analysis& analysis, const Weight& weight, uint64_t guessed) {
    const auto total = static_cast<double>(weight.total);
    if (guessed != 0) {
        return total * static_cast<double>(guessed);
    }
    if (analysis.is_measured(Measure::SampledBytes) || analysis.is_measured(Measure::Counted)) {
        return weight.variance;
    }
    return total * total / static_cast<double>(std::max<uint64_t>(weight.samples, 1));
}

double scale_of(const Profile& profile, LocationId first, const EndpointScales& scales) {
    const auto found =
        scales.find(profile.functions[profile.locations[first].frames[0].function].name);
    return found != scales.end() ? found->second : 0;
}

void add_side(const Analysis& analysis, size_t side, const EndpointScales* scales, PairedTree& tree,
              PairedTreeBuilder& builder) {
    const Table<FunctionId, NameId>& names = tree.name_ids[side];
    const Profile& profile = analysis.profile;
    const uint64_t guessed = guessed_sample_weight(analysis);
    const double from_ticks = variance_from_ticks(analysis);
    const UsedStacks used(profile, analysis.selection);
    Table<StackId, NodeId> nodes(profile.stacks.size());
    Table<StackId, float> factors(scales != nullptr ? profile.stacks.size() : 0);
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (!used.has(id)) {
            return;
        }
        const double scale =
            scales == nullptr
                ? 1
                : factors[id] =
                      stack.parent != StackId::Empty
                          ? factors[stack.parent]
                          : static_cast<float>(scale_of(profile, stack.location, *scales));
        if (scale == 0) {
            return;
        }
        NodeId node = nodes[stack.parent];
        for (const Frame& frame : profile.locations[stack.location].frames) {
            const Function& function = profile.functions[frame.function];
            const bool repeats = function.kind == FunctionKind::Nameless &&
                                 tree.nodes[node].name == names[frame.function];
            // Whether methods are missing differs between runs, and the mark for that is no caller.
            if (!repeats && !function.stands_for_missing_calls()) {
                node = builder.child(node, names[frame.function]);
            }
        }
        nodes[id] = node;
        if (const Weight& weight = analysis.selection.by_stack[id]; weight.total != 0) {
            Estimate& self = builder.self_of(node).sides[side];
            const auto total = static_cast<double>(weight.total);
            self.total +=
                side == 0 && scale != 1 ? static_cast<uint64_t>(scale * total) : weight.total;
            // If nothing has changed, the samples of both sides together split by that ratio.
            self.variance += scale * (variance_of(analysis, weight, guessed) + from_ticks * total);
        }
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
    analysis.selection.by_stack.for_each([&](StackId, const Weight& weight) {
        if (weight.total != 0) {
            weights.push_back(weight.total);
        }
    });
    std::ranges::sort(weights);
    // With few stacks, none need be that rare. No sampler in use is slower than this.
    constexpr Nanos kLongestPeriod = 20 * kMillisecond;
    const uint64_t most = analysis.metric().unit == Unit::Nanoseconds ? kLongestPeriod : UINT64_MAX;
    return weights.empty() ? 0 : std::min(weights[weights.size() / 4], most);
}

double variance_per_unit(const Analysis& analysis) {
    return variance_of(analysis, analysis.selection.weight, guessed_sample_weight(analysis)) /
               static_cast<double>(std::max<uint64_t>(analysis.total(), 1)) +
           variance_from_ticks(analysis);
}

PairedTree pair_up(const Analysis& before, const Analysis& after, const EndpointScales* scales) {
    PairedTree tree;
    PairedTreeBuilder builder(tree);
    tree.nodes.reserve(before.tree.nodes.size() + after.tree.nodes.size());
    PairedNames known(before.profile, after.profile);
    for (const size_t side : {1U, 0U}) {
        const Analysis& analysis = side == 0 ? before : after;
        Table<FunctionId, NameId>& names = tree.name_ids[side];
        for (const Function& function : analysis.profile.functions) {
            names.add(known.add(analysis.profile, function, tree.names));
        }
        add_side(analysis, side, scales, tree, builder);
    }
    known.tell_apart(tree.names);
    return tree;
}

Pair PairedTree::total() const {
    Pair sum;
    for (const Pair& self : selves) {
        sum += self;
    }
    return sum;
}

std::vector<PairedTree::Sums> PairedTree::by_function() const {
    std::vector<Sums> all(names.size());
    for_each_sum([&](NodeId id, const Sums& sums, bool is_outermost) {
        all[nodes[id].name].self += sums.self;
        all[nodes[id].name].total += is_outermost ? sums.total : Pair();
    });
    return all;
}

PairedTree PairedTree::folded(const std::set<Edge>& edges) const {
    PairedTree result;
    result.names = names;
    result.inlinings = inlinings;
    result.name_ids = name_ids;
    result.nodes.reserve(nodes.size());
    PairedTreeBuilder builder(result);
    Table<NodeId, NodeId> places(nodes.size());
    nodes.for_each([&](NodeId id, const Node& node) {
        const NodeId above = places[node.parent];
        places[id] = id == NodeId::Root || edges.contains({result.nodes[above].name, node.name})
                         ? above
                         : builder.child(above, node.name);
        if (node.self != 0) {
            builder.self_of(places[id]) += selves[node.self];
        }
    });
    return result;
}

std::vector<std::string_view> PairedTree::stack_of(NodeId node) const {
    std::vector<std::string_view> stack;
    for (; node != NodeId::Root; node = nodes[node].parent) {
        stack.push_back(names[nodes[node].name].text);
    }
    std::ranges::reverse(stack);
    return stack;
}

} // namespace clrscope::profile
