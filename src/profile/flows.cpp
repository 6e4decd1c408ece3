#include "profile/flows.h"

#include "profile/sites.h"

namespace clrscope::profile {

Flows flows_of(const CallTree& tree, size_t columns, size_t most_in_a_column,
               const std::function<bool(FunctionId)>& takes_last) {
    struct Stream {
        NodeId node;
        uint64_t weight;
        size_t place;
    };
    std::vector<Stream> streams;
    tree.nodes.for_each([&](NodeId id, const Node& node) {
        if (node.self != 0 && takes_last(node.function)) {
            streams.push_back({id, node.self, 0});
        }
    });
    Flows flows;
    for (size_t column = 0; column < columns && !streams.empty(); ++column) {
        std::map<FunctionId, uint64_t> weights;
        for (const Stream& stream : streams) {
            weights[tree.nodes[stream.node].function] += stream.weight;
        }
        std::map<FunctionId, size_t> place_of;
        for (const auto& [function, weight] : ranked(weights, std::identity{})) {
            const bool is_named =
                place_of.size() < most_in_a_column || weights.size() == most_in_a_column + 1;
            if (place_of.size() <= most_in_a_column) {
                flows.places.push_back(
                    {column, is_named ? std::optional(function) : std::nullopt, {}, 0});
            }
            flows.places.back().weight += weight;
            place_of[function] = flows.places.size() - 1;
        }
        for (Stream& stream : streams) {
            const Node& node = tree.nodes[stream.node];
            const size_t place = place_of[node.function];
            flows.places[place].category = node.category;
            if (column != 0) {
                flows.links[{place, stream.place}] += stream.weight;
            }
            stream = {node.parent, stream.weight, place};
        }
        std::erase_if(streams, [](const Stream& stream) { return stream.node == NodeId::Root; });
    }
    return flows;
}

} // namespace clrscope::profile
