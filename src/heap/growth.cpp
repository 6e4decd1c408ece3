#include "heap/growth.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::heap {
namespace {

// By key. Types of one name give several nodes the same, and the first stands for them all.
using Paths = absl::flat_hash_map<uint64_t, std::pair<Holders::NodeId, Baseline::PathTotal>>;

Paths total_by_path(Analysis& analysis) {
    const Holders& holders = analysis.holders();
    const auto& nodes = holders.nodes();
    std::vector<Baseline::PathTotal> totals(nodes.size());
    for (Holders::NodeId id = 0; id < nodes.size(); ++id) {
        const Holders::Node& node = nodes[id];
        const uint64_t above = node.parent == Holders::kNoNode ? 0 : totals[node.parent].key;
        const Amount own{node.count, node.bytes};
        totals[id] = {
            absl::HashOf(above, holders.step_name(id), analysis.heap().types[node.type].name), own,
            own};
    }
    Paths paths;
    for (size_t id = nodes.size(); id-- > 0;) {
        if (nodes[id].parent != Holders::kNoNode) {
            totals[nodes[id].parent].below.add(totals[id].below);
        }
        auto& [node, total] = paths[totals[id].key];
        node = static_cast<Holders::NodeId>(id);
        total.key = totals[id].key;
        total.own.add(totals[id].own);
        total.below.add(totals[id].below);
    }
    return paths;
}

std::vector<TypeChange> compare_types(const Totals& before, const Totals& after) {
    absl::flat_hash_map<std::string_view, Change> changes;
    for (const TypeTotal& row : before.types) {
        changes[row.name].before = row.amount;
    }
    for (const TypeTotal& row : after.types) {
        changes[row.name].after = row.amount;
    }
    std::vector<TypeChange> result;
    for (const auto& [name, change] : changes) {
        if (change.count() != 0 || change.bytes() != 0) {
            result.push_back({std::string(name), change});
        }
    }
    std::ranges::sort(result, {}, [](const TypeChange& row) {
        return std::pair<int64_t, std::string_view>(-row.change.bytes(), row.name);
    });
    return result;
}

void share_out_growth(Analysis& after, Growth& growth) {
    const auto& nodes = after.holders().nodes();
    struct Gains {
        double of_type = 0;
        double of_paths = 0;
    };
    absl::flat_hash_map<std::string_view, Gains> gains;
    const auto gain_of = [](const Change& change) {
        return static_cast<double>(std::max<int64_t>(change.bytes(), 0));
    };
    const auto gains_of = [&](const PathChange& path) -> Gains& {
        return gains[after.heap().types[nodes[path.node].type].name];
    };
    for (const TypeChange& row : growth.types) {
        gains[row.name].of_type = gain_of(row.change);
    }
    for (const PathChange& path : growth.paths) {
        gains_of(path).of_paths += gain_of(path.own);
    }
    std::vector<uint64_t> below(nodes.size());
    for (PathChange& path : growth.paths) {
        const Gains& own = gains_of(path);
        below[path.node] = path.own_new_bytes =
            static_cast<uint64_t>(gain_of(path.own) * (own.of_type / std::max(own.of_paths, 1.0)));
    }
    for (size_t id = nodes.size(); id-- > 0;) {
        if (nodes[id].parent != Holders::kNoNode) {
            below[nodes[id].parent] += below[id];
        }
    }
    for (PathChange& path : growth.paths) {
        path.below_new_bytes = below[path.node];
    }
}

} // namespace

Baseline make_baseline(Analysis& analysis) {
    Baseline baseline{
        analysis.heap().origin, analysis.heap().gaps, total_by_type(analysis, true, false), {}};
    for (const auto& [key, entry] : total_by_path(analysis)) {
        baseline.paths.push_back(entry.second);
    }
    std::ranges::sort(baseline.paths, {}, &Baseline::PathTotal::key);
    return baseline;
}

Growth compare(const Baseline& before, Analysis& after) {
    const Totals totals = total_by_type(after, true, false);
    Growth growth{
        {before.totals.counted, totals.counted}, compare_types(before.totals, totals), {}};
    for (const auto& [key, entry] : total_by_path(after)) {
        const auto found =
            std::ranges::lower_bound(before.paths, key, {}, &Baseline::PathTotal::key);
        const auto old =
            found != before.paths.end() && found->key == key ? *found : Baseline::PathTotal();
        growth.paths.push_back(
            {entry.first, {old.own, entry.second.own}, {old.below, entry.second.below}, 0, 0});
    }
    share_out_growth(after, growth);
    std::erase_if(growth.paths, [](const PathChange& path) { return path.below_new_bytes == 0; });
    std::ranges::sort(growth.paths, [](const PathChange& one, const PathChange& other) {
        return std::pair(other.own_new_bytes, one.node) < std::pair(one.own_new_bytes, other.node);
    });
    return growth;
}

} // namespace clrscope::heap
