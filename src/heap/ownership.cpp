// The shortest path to an object need not be what retains it.

#include "heap/paths.h"

#include "heap/totals.h"
#include "symbols/csharp_names.h"
#include <map>

namespace clrscope::heap {
namespace {

using NodeId = Holders::NodeId;

constexpr size_t kMostSteps = 64;
constexpr size_t kMostOthers = 3;

// For each of these steps, how many of the objects of `end` one of its objects dominates.
std::vector<uint64_t> count_dominated(Analysis& analysis, std::span<const NodeId> steps,
                                      NodeId end) {
    const Holders& holders = analysis.holders();
    const Dominators& dominators = analysis.dominators();
    std::vector<uint64_t> bit_of(holders.nodes().size());
    for (size_t at = 0; at < steps.size(); ++at) {
        bit_of[steps[at]] = uint64_t{1} << at;
    }
    os::Column<uint64_t> above(analysis.heap().count());
    std::map<uint64_t, uint64_t> by_steps;
    for (const ObjectId object : dominators.order) {
        if (const ObjectId dominator = dominators.dominator[object]; dominator != kNoObject) {
            above[object] = above[dominator] | bit_of[holders.node_of(dominator)];
        }
        if (holders.node_of(object) == end) {
            ++by_steps[above[object]];
        }
    }
    std::vector<uint64_t> counts(steps.size());
    for (const auto& [bits, count] : by_steps) {
        for (size_t at = 0; at < steps.size(); ++at) {
            counts[at] += (bits >> at) % 2 * count;
        }
    }
    return counts;
}

bool is_inside_collection(const Type& type) {
    return type.name.starts_with("System.Collections.") && !is_collection(type);
}

bool is_known_to_user(const Type& type) {
    return type.shape == Shape::Plain &&
           (is_collection(type) || !symbols::has_framework_name(type.name));
}

void add_other_paths(Analysis& analysis, NodeId cut, NodeId end, Path& path) {
    const Heap& heap = analysis.heap();
    const Holders& holders = analysis.holders();
    ObjectSet blocked(heap.count());
    for (ObjectId object = 0; object < heap.count(); ++object) {
        if (holders.node_of(object) == cut) {
            blocked.add(object);
        }
    }
    const Holders without(heap, &blocked);
    std::map<NodeId, Amount> found;
    for (ObjectId object = 0; object < heap.count(); ++object) {
        if (holders.node_of(object) == end && without.node_of(object) != Holders::kNoNode) {
            found[without.node_of(object)].add({1, heap.size(object)});
        }
    }
    std::vector<std::pair<NodeId, Amount>> ranked(found.begin(), found.end());
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) {
        return std::pair(each.second.count, each.second.bytes);
    });
    uint64_t shared = 0;
    for (const auto& [node, amount] : ranked) {
        shared += amount.count;
        if (path.others.size() < kMostOthers) {
            Path& other = path.others.emplace_back(merged_path(heap, without, node));
            other.count = amount.count;
            other.bytes = amount.bytes;
        }
    }
    path.shared = shared;
}

} // namespace

void add_ownership(Analysis& analysis, NodeId node, bool with_others, Path& path) {
    const auto& nodes = analysis.holders().nodes();
    const std::vector<NodeId> whole = analysis.holders().path_to(node);
    const auto steps =
        std::span(whole).first(whole.size() - 1).last(std::min(whole.size() - 1, kMostSteps));
    if (steps.empty()) {
        return;
    }
    const std::vector<uint64_t> dominated = count_dominated(analysis, steps, node);
    NodeId bypassed = Holders::kNoNode;
    for (size_t at = 0; at < steps.size(); ++at) {
        const Holders::Node& step = nodes[steps[at]];
        const Type& type = analysis.heap().types[step.type];
        if (dominated[at] != path.count) {
            bypassed =
                is_inside_collection(type) && path.retainer != kNoObject ? bypassed : steps[at];
        } else if (step.count == 1 && (path.retainer == kNoObject || is_known_to_user(type))) {
            path.retainer = step.example;
        }
    }
    if (bypassed == Holders::kNoNode) {
        path.shared = 0;
    } else if (with_others) {
        add_other_paths(analysis, bypassed, node, path);
    }
}

} // namespace clrscope::heap
