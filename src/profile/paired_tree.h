#pragma once

// Two profiles in one call tree. Functions are told apart by name, so the tiers of a method,
// and its inlined frames, are one.

#include "profile/analysis.h"
#include "profile/depth_first.h"

#include <set>

namespace clrscope::profile {

// A sum on one side, with the variance that sampling gives it.
struct Estimate {
    uint64_t total = 0;
    double variance = 0;
};

// The old side, and the new one.
struct Pair {
    std::array<Estimate, 2> sides{};

    Pair& operator+=(const Pair& other);
    double change() const {
        return static_cast<double>(sides[1].total) - static_cast<double>(sides[0].total);
    }
    double deviation() const;
};

using NameId = uint32_t;
// A caller and a function below it.
using Edge = std::pair<NameId, NameId>;

struct PairedTree {
    struct Name {
        std::string text;
        std::string module;
        bool is_label = false;
        bool is_method = false;
        bool is_native = false;
    };
    struct Node {
        NodeId parent = NodeId::Root; // always a lower one
        NameId name = 0;
        uint32_t self = 0; // in `selves`; most nodes have none
    };
    struct Sums {
        Pair self;
        Pair total;
    };

    // The first of each is the root.
    std::vector<Name> names{1};
    Table<NodeId, Node> nodes{1};
    std::vector<Pair> selves{1};
    std::set<Edge> inlinings;                          // as either side knows them
    std::array<Table<FunctionId, NameId>, 2> name_ids; // by side

    const Pair& self_of(NodeId node) const { return selves[nodes[node].self]; }
    Pair total() const;

    // Calls `visit(id, sums, is_outermost)` for each node but the root, after its children. Its
    // self includes that of the labels under it. It is outermost if none above it has its name.
    template <class Visit> void for_each_sum(const Visit& visit) const {
        std::vector<Sums> path(1);
        std::vector<uint32_t> depths(names.size());
        walk_depth_first(
            nodes,
            [&](NodeId id) {
                path.push_back({self_of(id), self_of(id)});
                ++depths[nodes[id].name];
            },
            [&](NodeId id) {
                const Sums sums = path.back();
                path.pop_back();
                path.back().total += sums.total;
                if (nodes[id].self != 0 && names[nodes[id].name].is_label) {
                    path.back().self += self_of(id);
                }
                visit(id, sums, --depths[nodes[id].name] == 0);
            });
    }

    std::vector<Sums> by_function() const;
    // Each function of these edges is merged into its caller.
    PairedTree folded(const std::set<Edge>& edges) const;
    std::vector<std::string_view> stack_of(NodeId node) const;
};

// Where a file does not tell its samples, what one seems to weigh. Otherwise zero.
uint64_t guessed_sample_weight(const Analysis& analysis);
// Of a part of the total, for each unit of that part.
double variance_per_unit(const Analysis& analysis);

// By the first frame of their stacks: what the old side's weights are multiplied by.
using EndpointScales = std::map<std::string, double>;

// With `scales`, other stacks are left out.
PairedTree pair_up(const Analysis& before, const Analysis& after,
                   const EndpointScales* scales = nullptr);

} // namespace clrscope::profile
