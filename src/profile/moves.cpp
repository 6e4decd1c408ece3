// When a method is inlined, its own time turns up in a caller, and its callees turn up directly
// under that caller. Both are looked for, and the same again with the sides changed.

#include "profile/moves.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

namespace clrscope::profile {
namespace {

constexpr double kDeviations = 1.96;
constexpr size_t kDeepestInlining = 8;

using EdgeTotals = absl::flat_hash_map<Edge, Pair>;

class MoveFinder {
public:
    MoveFinder(const PairedTree& tree, std::span<const PairedTree::Sums> functions,
               const EdgeTotals& edges, bool is_forwards)
        : tree_(&tree), sign_(is_forwards ? 1 : -1), first_(is_forwards ? 0 : 1),
          functions_(functions), edges_(&edges) {}

    void add_to(std::vector<Move>& moves) {
        tree_->for_each_sum(
            [&](NodeId id, const PairedTree::Sums& sums, bool) { sort_in(id, sums); });
        find_own_time();
        find_passed_over();
        for (const Edge& edge : folded_) {
            if (const double weight = -rise(ways_[edge].total); weight > 0) {
                moves.push_back({edge, sign_ > 0, static_cast<uint64_t>(weight),
                                 tree_->inlinings.contains(edge)});
            }
        }
    }

private:
    // The frames of one function below one host, with the frames between them.
    struct Way {
        Pair own;
        Pair total;
        Pair indirect; // the total of those that have frames between
        std::set<NameId> between;
    };

    double rise(const Pair& pair) const { return sign_ * pair.change(); }
    bool has_risen(const Pair& pair) const { return rise(pair) > kDeviations * pair.deviation(); }
    bool has_fallen(const Pair& pair) const { return -rise(pair) > kDeviations * pair.deviation(); }
    bool has_faded(const Pair& pair) const {
        return pair.sides[1 - first_].total < pair.sides[first_].total / 2;
    }
    const Pair& edge_above(const PairedTree::Node& node) const {
        return edges_->at({tree_->nodes[node.parent].name, node.name});
    }

    // Its host is the nearest caller that is still there, or that has gained time of its own.
    void sort_in(NodeId index, const PairedTree::Sums& sums) {
        const PairedTree::Node& node = tree_->nodes[index];
        std::vector<NameId> between;
        NodeId host = node.parent;
        for (; host != NodeId::Root && between.size() < kDeepestInlining;
             host = tree_->nodes[host].parent) {
            const PairedTree::Node& above = tree_->nodes[host];
            if (has_risen(functions_[above.name].self) || !has_faded(edge_above(above))) {
                break;
            }
            between.push_back(above.name);
        }
        const NameId host_name = tree_->nodes[host].name;
        if (host == NodeId::Root || host_name == node.name || tree_->names[node.name].is_label) {
            return;
        }
        // The JIT inlines a method only into managed code.
        const auto is_method = [&](NameId name) { return tree_->names[name].is_method; };
        if (tree_->names[host_name].is_native &&
            (is_method(node.name) || std::ranges::any_of(between, is_method))) {
            return;
        }
        Way& way = ways_[{host_name, node.name}];
        way.own += sums.self;
        way.indirect += between.empty() ? Pair() : sums.total;
        way.total += sums.total;
        way.between.insert(between.begin(), between.end());
    }

    void fold_between(const Edge& edge, const Way& way) {
        for (const NameId name : way.between) {
            if (name != edge.first) {
                folded_.insert({edge.first, name});
            }
        }
    }

    void find_own_time() {
        absl::flat_hash_map<NameId, double> taken; // of each host's rise
        std::vector<std::pair<double, Edge>> fallen;
        for (const auto& [edge, way] : ways_) {
            if (has_fallen(way.own)) {
                fallen.emplace_back(rise(way.own), edge);
            }
        }
        std::ranges::sort(fallen);
        for (const auto& [change, edge] : fallen) {
            const Way& way = ways_.at(edge);
            const Pair& host = functions_[edge.first].self;
            // What has only changed its caller has not lost time.
            const double fall = std::min(-rise(way.own), -rise(functions_[edge.second].self));
            if (fall < -rise(way.own) / 2) {
                continue;
            }
            const double room = rise(host) - taken[edge.first];
            // Inlining keeps the time of a method's callees. If that has gone, so has its work.
            const double of_callees = rise(way.own) - rise(way.total);
            if (of_callees > fall && -rise(functions_[edge.first].total) > of_callees / 2) {
                continue;
            }
            // In a heavy caller, what a vanished frame adds can be lost in the error.
            const bool may_hide = (has_faded(way.own) || tree_->inlinings.contains(edge)) &&
                                  room + kDeviations * host.deviation() >= fall;
            if (may_hide || (has_risen(host) && room >= fall / 4)) {
                taken[edge.first] += fall;
                folded_.insert(edge);
                fold_between(edge, way);
            }
        }
    }

    void find_passed_over() {
        for (const auto& [edge, way] : ways_) {
            const auto direct = edges_->find(edge);
            if (direct != edges_->end() && has_fallen(way.indirect) &&
                rise(direct->second) >= -rise(way.indirect) / 2) {
                fold_between(edge, way);
            }
        }
    }

    const PairedTree* tree_;
    double sign_;
    size_t first_;
    std::span<const PairedTree::Sums> functions_;
    const EdgeTotals* edges_;
    absl::node_hash_map<Edge, Way> ways_;
    std::set<Edge> folded_;
};

} // namespace

std::vector<Move> find_moves(const PairedTree& tree,
                             const std::vector<PairedTree::Sums>& functions) {
    EdgeTotals edges;
    tree.for_each_sum([&](NodeId id, const PairedTree::Sums& sums, bool) {
        const PairedTree::Node& node = tree.nodes[id];
        edges[{tree.nodes[node.parent].name, node.name}] += sums.total;
    });
    std::vector<Move> moves;
    MoveFinder(tree, functions, edges, true).add_to(moves);
    MoveFinder(tree, functions, edges, false).add_to(moves);
    std::ranges::stable_sort(moves, std::greater(), &Move::weight);
    return moves;
}

} // namespace clrscope::profile
