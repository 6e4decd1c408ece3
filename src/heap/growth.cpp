#include "heap/growth.h"

#include "symbols/csharp_names.h"
#include <absl/container/flat_hash_map.h>
#include <bit>

namespace clrscope::heap {
namespace {

// By key. Types of one name give several nodes the same, and the first stands for them all.
using Paths = absl::flat_hash_map<uint64_t, std::pair<Holders::NodeId, Baseline::PathTotal>>;

bool has_spellings(const Totals& totals) {
    return std::ranges::any_of(totals.types,
                               [](const TypeTotal& row) { return !row.spellings.usual.empty(); });
}

// Of a Type or a TypeTotal.
std::string key_of(const auto& type, bool by_spelling) {
    if (type.spellings.usual.empty()) {
        return type.name;
    }
    return by_spelling ? type.spellings.identity() : type.spellings.usual;
}

std::vector<std::string> keys_of(const Heap& heap, bool by_spelling) {
    std::vector<std::string> keys;
    keys.reserve(heap.types.size());
    for (const Type& type : heap.types) {
        keys.push_back(key_of(type, by_spelling));
    }
    return keys;
}

Paths total_by_path(Analysis& analysis, bool by_spelling) {
    const std::vector<std::string> keys = keys_of(analysis.heap(), by_spelling);
    const Holders& holders = analysis.holders();
    const auto& nodes = holders.nodes();
    std::vector<Baseline::PathTotal> totals(nodes.size());
    for (Holders::NodeId id = 0; id < nodes.size(); ++id) {
        const Holders::Node& node = nodes[id];
        const uint64_t above = node.parent == Holders::kNoNode ? 0 : totals[node.parent].key;
        const Amount own{node.count, node.bytes};
        totals[id] = {absl::HashOf(above, holders.step_name(id), keys[node.type]),
                      absl::HashOf(keys[node.type]), own, own};
    }
    Paths paths;
    for (size_t id = nodes.size(); id-- > 0;) {
        if (nodes[id].parent != Holders::kNoNode) {
            totals[nodes[id].parent].below.add(totals[id].below);
        }
        auto& [node, total] = paths[totals[id].key];
        node = static_cast<Holders::NodeId>(id);
        total.key = totals[id].key;
        total.type = totals[id].type;
        total.own.add(totals[id].own);
        total.below.add(totals[id].below);
    }
    return paths;
}

std::vector<Baseline::PathTotal> sorted_paths(Analysis& analysis, bool by_spelling) {
    std::vector<Baseline::PathTotal> paths;
    for (const auto& [key, entry] : total_by_path(analysis, by_spelling)) {
        paths.push_back(entry.second);
    }
    std::ranges::sort(paths, {}, &Baseline::PathTotal::key);
    return paths;
}

std::vector<TypeChange> compare_types(const Totals& before, const Totals& after, bool by_spelling) {
    absl::flat_hash_map<std::string, size_t> numbers;
    std::vector<TypeChange> result;
    std::vector<symbols::Spellings> spellings;
    for (const Totals* totals : {&after, &before}) {
        for (const TypeTotal& row : totals->types) {
            const auto [place, is_new] =
                numbers.try_emplace(key_of(row, by_spelling), result.size());
            if (is_new) {
                result.push_back({by_spelling ? row.name : place->first, {}});
                spellings.push_back(by_spelling ? row.spellings : symbols::Spellings());
            }
            Change& change = result[place->second].change;
            (totals == &after ? change.after : change.before).add(row.amount);
        }
    }
    const std::vector<std::string> names = symbols::distinct_names(spellings);
    for (size_t index = 0; index < result.size(); ++index) {
        result[index].name =
            std::max(result[index].name, names[index],
                     [](const auto& one, const auto& other) { return one.size() < other.size(); });
    }
    std::erase_if(result, [](const TypeChange& row) {
        return row.change.count() == 0 && row.change.bytes() == 0;
    });
    std::ranges::sort(result, {}, [](const TypeChange& row) {
        return std::pair<int64_t, std::string_view>(-row.change.bytes(), row.name);
    });
    return result;
}

// What all paths together have gained and lost, of objects of one type and about one size.
class Movements {
public:
    void add(uint64_t type, const Change& change) {
        if (const auto key = key_of_change(type, change)) {
            Sums& sums = sums_[*key];
            (change.bytes() > 0 ? sums.gained : sums.lost) +=
                static_cast<double>(std::abs(change.bytes()));
        }
    }

    // Of a gain. An array that is larger than the one before it is new.
    double new_share(uint64_t type, const Change& change) const {
        const auto key = key_of_change(type, change);
        const auto found = key ? sums_.find(*key) : sums_.end();
        return found == sums_.end() ? 1
                                    : std::max(0.0, 1 - found->second.lost / found->second.gained);
    }

private:
    using Key = std::pair<uint64_t, uint64_t>;
    struct Sums {
        double gained = 0;
        double lost = 0;
    };

    static std::optional<Key> key_of_change(uint64_t type, const Change& change) {
        const int64_t size = change.count() != 0 ? change.bytes() / change.count() : 0;
        return size > 0 ? std::optional(Key{type, std::bit_width(static_cast<uint64_t>(size))})
                        : std::nullopt;
    }

    absl::flat_hash_map<Key, Sums> sums_;
};

void find_what_is_new(Analysis& after, const Movements& movements, Growth& growth,
                      bool by_spelling) {
    const Heap& heap = after.heap();
    const std::vector<std::string> keys = keys_of(heap, by_spelling);
    const auto& nodes = after.holders().nodes();
    std::vector<double> shares(nodes.size());
    std::vector<uint64_t> below(nodes.size());
    std::ranges::sort(growth.paths, {}, &PathChange::node);
    for (PathChange& path : growth.paths) {
        const Holders::Node& node = nodes[path.node];
        if (path.own.bytes() <= 0) {
            continue;
        }
        double& share = shares[path.node] =
            movements.new_share(absl::HashOf(keys[node.type]), path.own);
        // Strings and arrays come and go everywhere. The class that holds them tells more.
        if (node.parent != Holders::kNoNode && heap.types[node.type].shape != Shape::Plain &&
            heap.types[nodes[node.parent].type].shape == Shape::Plain &&
            !symbols::has_framework_name(heap.types[nodes[node.parent].type].name)) {
            share = std::max(share, shares[node.parent]);
        }
        below[path.node] = path.own_new_bytes =
            static_cast<uint64_t>(static_cast<double>(path.own.bytes()) * share);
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
    const Heap& heap = analysis.heap();
    return {heap.origin,
            heap.gaps,
            total_by_type(analysis, true, false),
            sorted_paths(analysis, false),
            sorted_paths(analysis, true),
            heap.native.empty() ? std::nullopt : std::optional(heap.native[0].used_bytes)};
}

Growth compare(const Baseline& before, Analysis& after) {
    const Totals totals = total_by_type(after, true, false);
    const bool by_spelling = has_spellings(before.totals) && has_spellings(totals);
    const auto& old_paths = by_spelling ? before.paths_by_spelling : before.paths_by_name;
    Growth growth{{before.totals.counted, totals.counted},
                  compare_types(before.totals, totals, by_spelling),
                  {}};
    const Paths new_paths = total_by_path(after, by_spelling);
    Movements movements;
    for (const Baseline::PathTotal& old : old_paths) {
        if (!new_paths.contains(old.key)) {
            movements.add(old.type, {old.own, {}});
        }
    }
    for (const auto& [key, entry] : new_paths) {
        const auto found = std::ranges::lower_bound(old_paths, key, {}, &Baseline::PathTotal::key);
        const auto old =
            found != old_paths.end() && found->key == key ? *found : Baseline::PathTotal();
        growth.paths.push_back(
            {entry.first, {old.own, entry.second.own}, {old.below, entry.second.below}, 0, 0});
        movements.add(entry.second.type, growth.paths.back().own);
    }
    find_what_is_new(after, movements, growth, by_spelling);
    std::erase_if(growth.paths, [](const PathChange& path) { return path.below_new_bytes == 0; });
    std::ranges::sort(growth.paths, [](const PathChange& one, const PathChange& other) {
        return std::pair(other.own_new_bytes, one.node) < std::pair(one.own_new_bytes, other.node);
    });
    return growth;
}

} // namespace clrscope::heap
