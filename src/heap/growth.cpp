#include "heap/growth.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::heap {
namespace {

struct Paths {
    // Types of one name give several nodes the same key. The first stands for them all.
    absl::flat_hash_map<uint64_t, std::pair<Holders::NodeId, Baseline::PathTotal>> by_key;
};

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
        auto& [node, total] = paths.by_key[totals[id].key];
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

} // namespace

Baseline make_baseline(Analysis& analysis) {
    Baseline baseline{
        analysis.heap().origin, analysis.heap().gaps, total_by_type(analysis, true, false), {}};
    for (const auto& [key, entry] : total_by_path(analysis).by_key) {
        baseline.paths.push_back(entry.second);
    }
    std::ranges::sort(baseline.paths, {}, &Baseline::PathTotal::key);
    return baseline;
}

Growth compare(const Baseline& before, Analysis& after) {
    const Totals totals = total_by_type(after, true, false);
    Growth growth{
        {before.totals.counted, totals.counted}, compare_types(before.totals, totals), {}};
    for (const auto& [key, entry] : total_by_path(after).by_key) {
        const auto found =
            std::ranges::lower_bound(before.paths, key, {}, &Baseline::PathTotal::key);
        const auto old =
            found != before.paths.end() && found->key == key ? *found : Baseline::PathTotal();
        const PathChange change{
            entry.first, {old.own, entry.second.own}, {old.below, entry.second.below}};
        if (change.own.bytes() > 0 || change.below.bytes() > 0) {
            growth.paths.push_back(change);
        }
    }
    std::ranges::sort(growth.paths, {}, [](const PathChange& path) {
        return std::pair(-path.own.bytes(), path.node);
    });
    return growth;
}

} // namespace clrscope::heap
