#include "profile/comparison.h"

#include <cmath>

namespace clrscope::profile {
namespace {

bool has_weight(const Pair& pair) {
    return pair.sides[0].total != 0 || pair.sides[1].total != 0;
}

} // namespace

double usual_noise(const Analysis& analysis) {
    constexpr double kOfTimes = 0.05;
    return analysis.metric().unit == Unit::Nanoseconds || analysis.selection.metric == "samples"
               ? kOfTimes
               : 0;
}

bool differ_in_duration(const Analysis& before, const Analysis& after) {
    const auto [shorter, longer] = std::minmax({before.process_time(), after.process_time()});
    const bool are_whole_runs = before.profile.settings.launched && after.profile.settings.launched;
    return !are_whole_runs && shorter != 0 && longer - shorter > longer / 10;
}

CallTree tree_by_request(const Analysis& side, const EndpointScales& scales, bool is_old) {
    CallTree tree;
    Table<NodeId, NodeId> moved(side.tree.nodes.size());
    Table<NodeId, double> factors(side.tree.nodes.size());
    side.tree.nodes.for_each([&](NodeId id, Node node) {
        if (node.parent != NodeId::Root) {
            factors[id] = factors[node.parent];
        } else if (id != NodeId::Root) {
            const auto found = scales.find(side.name_of(node.function));
            factors[id] = found != scales.end() ? found->second : 0;
        }
        if (factors[id] != 0) {
            node.parent = moved[node.parent];
            node.self = is_old ? static_cast<uint64_t>(factors[id] * static_cast<double>(node.self))
                               : node.self;
            node.total = 0;
            moved[id] = tree.nodes.add(node);
        }
    });
    sum_up(tree);
    return tree;
}

SignificanceTest::SignificanceTest(size_t rows, double noise)
    : deviations_(deviations_for(std::max<size_t>(rows, 1))), noise_(noise) {}

Change SignificanceTest::of(const Pair& measured, const Pair& net) const {
    const Verdict verdict = direction(net);
    const bool has_moved =
        direction(measured) != Verdict::Same && measured.change() != net.change();
    return {measured, net, verdict == Verdict::Same && has_moved ? Verdict::Moved : verdict};
}

Verdict SignificanceTest::direction(const Pair& pair) const {
    const auto smaller = static_cast<double>(std::min(pair.sides[0].total, pair.sides[1].total));
    if (std::abs(pair.change()) <= deviations_ * pair.deviation() + noise_ * smaller) {
        return Verdict::Same;
    }
    return pair.change() > 0 ? Verdict::More : Verdict::Less;
}

PartComparison::PartComparison(const Analysis& before, const Analysis& after, size_t rows,
                               double scale, double earlier_scale, double noise)
    : test_(rows, noise), scale_(scale),
      variances_{earlier_scale * variance_per_unit(before), variance_per_unit(after)} {}

Change PartComparison::of(uint64_t old_total, uint64_t new_total) const {
    const double scaled = scale_ * static_cast<double>(old_total);
    const Pair pair{
        {Estimate{static_cast<uint64_t>(std::llround(scaled)), scale_ * scaled * variances_[0]},
         Estimate{new_total, static_cast<double>(new_total) * variances_[1]}}};
    return test_.of(pair, pair);
}

double Change::error() const {
    return kUsualDeviations * net.deviation();
}

Comparison::Comparison(const Analysis& old_side, const Analysis& new_side, double noise_share)
    : before(old_side), after(new_side),
      requests(RequestComparison::of(before, after, noise_share)),
      noise(requests ? requests->noise : noise_share),
      tree(pair_up(before, after, requests ? &requests->scales : nullptr)),
      total(SignificanceTest(1, noise).of(tree.total(), tree.total())) {
    const std::vector<PairedTree::Sums> measured = tree.by_function();
    moves = find_moves(tree, measured);
    std::set<Edge> edges;
    for (const Move& move : moves) {
        edges.insert(move.edge);
    }
    if (!edges.empty()) {
        tree = tree.folded(edges);
    }
    const std::vector<PairedTree::Sums> net = edges.empty() ? measured : tree.by_function();

    const SignificanceTest of_functions(
        static_cast<size_t>(std::ranges::count_if(measured, has_weight, &PairedTree::Sums::total)),
        noise);
    for (NameId name = 1; name < measured.size(); ++name) {
        if (has_weight(measured[name].total)) {
            functions.push_back({name, of_functions.of(measured[name].self, net[name].self),
                                 of_functions.of(measured[name].total, net[name].total)});
        }
    }
    std::ranges::stable_sort(functions, std::greater(), [](const FunctionChange& each) {
        return std::pair(std::abs(each.self.net.change()), std::abs(each.total.net.change()));
    });

    const SignificanceTest of_stacks(tree.selves.size() - 1, noise);
    stacks.reserve(tree.selves.size());
    tree.nodes.for_each([&](NodeId id, const PairedTree::Node& node) {
        if (node.self != 0) {
            stacks.push_back({id, of_stacks.of(tree.self_of(id), tree.self_of(id))});
        }
    });
    std::ranges::stable_sort(stacks, std::greater(), [](const StackChange& each) {
        return std::pair(each.change.verdict != Verdict::Same, std::abs(each.change.net.change()));
    });
}

std::optional<const FunctionChange*> Comparison::growth_over(double share) const {
    const auto is_over = [&](const Change& change) {
        return change.verdict == Verdict::More &&
               change.net.change() > share * static_cast<double>(old_total());
    };
    if (is_over(total)) {
        return nullptr;
    }
    const auto found = std::ranges::find_if(functions, [&](const FunctionChange& each) {
        return is_over(each.self) && !tree.names[each.name].is_label;
    });
    return found != functions.end() && total.verdict != Verdict::Less ? std::optional(&*found)
                                                                      : std::nullopt;
}

} // namespace clrscope::profile
