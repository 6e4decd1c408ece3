#pragma once

// Two profiles in one call tree. Functions are told apart by name alone, so the tiers of a method,
// and its inlined frames, are one.

#include "profile/analysis.h"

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
    };
    struct Node {
        uint32_t parent = 0; // always a lower one
        NameId name = 0;
        Pair self;
        Pair own; // with that of the labels under it
        Pair total;
    };
    struct Sums {
        Pair self;
        Pair total;
    };

    // The first of each is the root.
    std::vector<Name> names{1};
    std::vector<Node> nodes{1};
    std::set<Edge> inlinings; // as either side knows them

    std::vector<Sums> by_function() const;
    // Each function of these edges is merged into its caller.
    PairedTree folded(const std::set<Edge>& edges) const;
    std::vector<std::string_view> stack_of(uint32_t node) const;
};

// Where a file does not tell its samples, what one seems to weigh. Otherwise zero.
uint64_t guessed_sample_weight(const Analysis& analysis);

PairedTree pair_up(const Analysis& before, const Analysis& after);

} // namespace clrscope::profile
