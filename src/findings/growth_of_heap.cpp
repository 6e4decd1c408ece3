// What a comparison of two heaps shows.

#include "clr/bcl/holders.h"
#include "findings/heap_findings.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

using heap::Holders;

constexpr uint64_t kLeastGrowth = 100'000;

bool is_above(const Holders& holders, Holders::NodeId upper, Holders::NodeId lower) {
    return upper != lower && std::ranges::count(holders.path_to(lower), upper) != 0;
}

// By enough to matter, and with new objects.
bool has_grown(const heap::PathChange& path, const heap::Growth& growth) {
    const auto least =
        std::max({kLeastGrowth, path.below.before.bytes / 100,
                  static_cast<uint64_t>(std::max<int64_t>(growth.total.bytes(), 0)) / 20});
    return path.below.bytes() >= static_cast<int64_t>(least) &&
           path.below_new_bytes >= static_cast<uint64_t>(path.below.bytes()) / 10 * 7;
}

// If not, it may only lie on the shortest path to what has grown.
bool has_gained_items(heap::Analysis& after, const heap::Growth& growth,
                      Holders::NodeId collection) {
    const auto& nodes = after.holders().nodes();
    const auto is_part = [&](Holders::NodeId node) {
        const heap::Type& type = after.heap().types[nodes[node].type];
        return type.shape == heap::Shape::Array || type.name.starts_with("System.Collections.");
    };
    return std::ranges::any_of(growth.paths, [&](const heap::PathChange& path) {
        Holders::NodeId above = nodes[path.node].parent;
        while (above != Holders::kNoNode && above != collection && is_part(above)) {
            above = nodes[above].parent;
        }
        return above == collection && path.own.bytes() > 0;
    });
}

bool retains_gain(heap::Analysis& after, const heap::PathChange& path) {
    const Holders& holders = after.holders();
    const heap::Dominators& dominators = after.dominators();
    uint64_t retained = 0;
    for (heap::ObjectId object = 0; object < after.heap().count(); ++object) {
        retained += holders.node_of(object) == path.node ? dominators.retained[object] : 0;
    }
    return retained >= static_cast<uint64_t>(path.below.bytes()) / 10 * 7;
}

void find_growing_collections(heap::Analysis& after, const heap::Growth& growth,
                              std::vector<Finding>& found) {
    const Holders& holders = after.holders();
    const auto type_of = [&](const heap::PathChange& path) -> const heap::Type& {
        return after.heap().types[holders.nodes()[path.node].type];
    };
    std::vector<heap::PathChange> grown;
    std::ranges::copy_if(
        growth.paths, std::back_inserter(grown), [&](const heap::PathChange& path) {
            // The same collections hold more.
            return has_grown(path, growth) &&
                   path.own.after.count <= std::max<uint64_t>(path.own.before.count, 1) &&
                   heap::is_collection(type_of(path)) &&
                   (has_gained_items(after, growth, path.node) || retains_gain(after, path));
        });
    for (const heap::PathChange& path : grown) {
        // One that only leads to the collection that grows is not to blame.
        if (std::ranges::any_of(grown, [&](const heap::PathChange& other) {
                return other.below.bytes() * 10 >= path.below.bytes() * 9 &&
                       is_above(holders, path.node, other.node);
            })) {
            continue;
        }
        const auto bytes = static_cast<uint64_t>(path.below.bytes());
        found.push_back(
            {"growing-collection",
             fmt::format("The {} at {} has grown by {}, to {} in {}. If nothing ever leaves it, "
                         "that is the leak: remove items, or give it a limit.",
                         type_of(path).name, holders.path_text(path.node), format_bytes(bytes),
                         format_bytes(path.below.after.bytes),
                         counted(path.below.after.count, "object")),
             bytes, false, after.heap().address(holders.nodes()[path.node].example)});
    }
}

void find_growing_registrations(const HeapContext& context, const heap::Growth& growth,
                                std::vector<Finding>& out) {
    const auto is_of_source = [&](const heap::PathChange& path) {
        const heap::TypeId type = context.analysis->holders().nodes()[path.node].type;
        return context.analysis->heap().types[type].is(clr::bcl::kTokenSource) &&
               has_grown(path, growth);
    };
    std::vector<Finding> found;
    if (std::ranges::any_of(growth.paths, is_of_source)) {
        find_forgotten_registrations(context, found);
    }
    for (Finding& finding : found) {
        const auto path = std::ranges::find(
            growth.paths,
            context.analysis->holders().node_of(context.analysis->heap().object_at(finding.object)),
            &heap::PathChange::node);
        if (path != growth.paths.end() && has_grown(*path, growth)) {
            finding.cost = static_cast<uint64_t>(path->below.bytes());
            finding.message += fmt::format(" They have grown by {}.", format_bytes(finding.cost));
            out.push_back(std::move(finding));
        }
    }
}

// A heap with little native memory has no account of it.
void find_growing_native_memory(const HeapContext& context, const heap::Baseline& before,
                                std::vector<Finding>& out) {
    std::vector<Finding> found;
    find_native_memory(context, found);
    for (Finding& finding : found) {
        if (before.native_bytes) {
            if (finding.cost < *before.native_bytes + *before.native_bytes / 10) {
                continue;
            }
            finding.cost -= *before.native_bytes;
            finding.message +=
                fmt::format(" Native memory has grown by {}.", format_bytes(finding.cost));
        } else {
            finding.message += " The old heap has no account of native memory to compare with.";
        }
        out.push_back(std::move(finding));
    }
}

} // namespace

std::vector<Finding> find_in_growth(const heap::Baseline& before, heap::Analysis& after,
                                    const heap::Growth& growth) {
    const HeapContext context{&after, growth.total.after.bytes};
    std::vector<Finding> found;
    find_growing_collections(after, growth, found);
    if (!after.heap().is_only_graph()) {
        find_growing_registrations(context, growth, found);
        find_growing_native_memory(context, before, found);
    }
    std::ranges::stable_sort(found, std::greater(), &Finding::cost);
    return found;
}

} // namespace clrscope::findings
