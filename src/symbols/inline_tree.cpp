#include "symbols/inline_tree.h"

#include "support/text.h"

#include <map>
#include <set>

namespace clrscope::symbols {
namespace {

constexpr uint32_t kUnknown = UINT32_MAX;
// Without the IL to check against, a larger offset is taken for garbage.
constexpr uint32_t kLargestPlausibleOffset = 0xFFFF;

// The offsets at which the caller's IL calls a method with the callee's name.
std::vector<uint32_t> call_sites(const Method& caller, const Method& callee) {
    // An explicit implementation has its interface before the name.
    const std::string_view name =
        std::string_view(callee.raw_name).substr(callee.raw_name.rfind('.') + 1);
    // What IL calls as a constructor of a string is this method.
    const std::string_view whole_name =
        callee.raw_name == "Ctor" ? std::string_view(".ctor") : callee.raw_name;
    std::vector<uint32_t> offsets;
    for (const Method::Call& call : caller.calls()) {
        if (call.name == name || call.name == whole_name) {
            offsets.push_back(call.offset);
        }
    }
    return offsets;
}

// For an inlinee that no call names: the target of a delegate, or any if the IL is not at hand.
bool is_plausible(const Method& caller, uint32_t offset) {
    if (caller.file == nullptr) {
        return offset != 0 && offset <= kLargestPlausibleOffset;
    }
    const auto call = std::ranges::find(caller.calls(), offset, &Method::Call::offset);
    return call != caller.calls().end() && call->name == "Invoke";
}

// `twins` are the nodes with one parent and one name, in the order of inlining, which is that of
// their calls.
void mend_call_offsets(std::vector<InlineNode>& nodes, const std::vector<uint32_t>& twins) {
    const Method& caller = *nodes[nodes[twins[0]].parent].method;
    const std::vector<uint32_t> sites = call_sites(caller, *nodes[twins[0]].method);
    std::set<uint32_t> valid;
    for (const uint32_t twin : twins) {
        if (std::ranges::count(sites, nodes[twin].call_il_offset) != 0) {
            valid.insert(nodes[twin].call_il_offset);
        }
    }
    for (size_t index = 0; index < twins.size() && valid.size() != twins.size(); ++index) {
        uint32_t& offset = nodes[twins[index]].call_il_offset;
        if (sites.size() == 1 || sites.size() == twins.size()) {
            offset = sites[std::min(index, sites.size() - 1)];
        } else if ((offset == 0 || !valid.contains(offset)) && !is_plausible(caller, offset)) {
            offset = kNoIlOffset;
        }
    }
}

std::vector<uint32_t> linked_parents(const std::vector<StoredInlineNode>& stored) {
    std::vector<uint32_t> parents(stored.size(), kUnknown);
    for (uint32_t parent = 0; parent < stored.size(); ++parent) {
        for (uint32_t child = stored[parent].child;
             child > parent && child < stored.size() && parents[child] == kUnknown;
             child = stored[child].sibling) {
            parents[child] = parent;
        }
    }
    return parents;
}

// Nodes are in depth-first order, so the parent is the node before or one of its ancestors.
uint32_t find_parent(const std::vector<InlineNode>& earlier, const StoredInlineNode& node) {
    for (auto candidate = static_cast<uint32_t>(earlier.size() - 1);;
         candidate = earlier[candidate].parent) {
        const auto offsets = call_sites(*earlier[candidate].method, *node.method);
        if (std::ranges::count(offsets, node.call_il_offset) != 0 || earlier.size() == 1) {
            return candidate;
        }
        if (candidate == 0) {
            return kUnknown;
        }
    }
}

// The calls that are still calls, and not inlined, among the `offsets_in(method)` of each node.
template <class OffsetsIn>
std::vector<Statement> remaining_calls(const std::vector<InlineNode>& nodes,
                                       const OffsetsIn& offsets_in) {
    std::set<std::pair<uint32_t, uint32_t>> inlined;
    for (const InlineNode& node : nodes) {
        inlined.emplace(node.parent, node.call_il_offset);
    }
    std::vector<Statement> calls;
    for (uint32_t node = 0; node < nodes.size(); ++node) {
        for (const uint32_t offset : offsets_in(*nodes[node].method)) {
            if (!inlined.contains({node, offset})) {
                calls.push_back({0, node, offset});
            }
        }
    }
    return calls;
}

// The methods that the runtime implements itself and that return new objects have such names.
std::vector<uint32_t> calls_that_allocate(const Method& caller) {
    constexpr std::array<std::string_view, 4> kParts{"Alloc", "Clone", "CreateInstance", "Box"};
    std::vector<uint32_t> offsets;
    for (const Method::Call& call : caller.calls()) {
        if (std::ranges::any_of(kParts, [&](auto part) { return contains(call.name, part); })) {
            offsets.push_back(call.offset);
        }
    }
    return offsets;
}

// Where in `ancestor` the call is, or the inlined call that holds it. The largest number if
// neither.
uint64_t offset_within(const std::vector<InlineNode>& nodes, Statement call, uint32_t ancestor) {
    while (call.node > ancestor) {
        call = {0, nodes[call.node].parent, nodes[call.node].call_il_offset};
    }
    return call.node == ancestor ? call.il_offset : UINT64_MAX;
}

Statement nearest_of(const std::vector<InlineNode>& nodes, Statement mapped,
                     const std::vector<Statement>& calls) {
    // Outwards from the mapped statement, the nearest such call. In the statement's own method it
    // comes at or after it; further out it may also be an argument, which comes before.
    for (Statement at = mapped;; at = {0, nodes[at.node].parent, nodes[at.node].call_il_offset}) {
        const uint64_t from = at.il_offset < kEpilogue ? at.il_offset : 0;
        uint64_t nearest = kEpilogue;
        std::optional<Statement> found;
        for (const Statement& call : calls) {
            const uint64_t offset = offset_within(nodes, call, at.node);
            const uint64_t distance = offset >= from ? offset - from : from - offset;
            if (offset < kEpilogue && distance < nearest &&
                (offset >= from || at.node != mapped.node)) {
                nearest = distance;
                found = call;
            }
        }
        if (found || at.node == 0) {
            return found.value_or(mapped);
        }
    }
}

} // namespace

std::vector<InlineNode> link_inline_tree(const std::vector<StoredInlineNode>& stored) {
    const std::vector<uint32_t> parents = linked_parents(stored);
    std::vector<InlineNode> nodes;
    std::map<std::pair<uint32_t, std::string_view>, std::vector<uint32_t>> twins;
    for (const StoredInlineNode& node : stored) {
        uint32_t parent = parents[nodes.size()];
        parent = parent != kUnknown || nodes.empty() ? parent : find_parent(nodes, node);
        if (parent == kUnknown) {
            nodes.push_back({node.method, 0, kNoIlOffset});
        } else {
            twins[{parent, node.method->raw_name}].push_back(static_cast<uint32_t>(nodes.size()));
            nodes.push_back({node.method, parent, node.call_il_offset});
        }
    }
    for (const auto& [key, group] : twins) {
        mend_call_offsets(nodes, group);
    }
    return nodes;
}

Statement place_call(const std::vector<InlineNode>& nodes, Statement mapped, const Method& callee) {
    if (nodes.size() == 1) {
        return mapped;
    }
    const auto calls =
        remaining_calls(nodes, [&](const Method& caller) { return call_sites(caller, callee); });
    // From .NET 9 on, the helper behind a box instruction is managed.
    return calls.empty() && callee.raw_name == "Box" ? place_allocation(nodes, mapped, Box)
                                                     : nearest_of(nodes, mapped, calls);
}

Statement place_allocation(const std::vector<InlineNode>& nodes, Statement mapped, Allocates what) {
    if (nodes.size() == 1) {
        return mapped;
    }
    std::vector<Statement> places = remaining_calls(nodes, calls_that_allocate);
    for (uint32_t node = 0; node < nodes.size(); ++node) {
        for (const IlAllocation& allocation : nodes[node].method->il().allocations) {
            if ((allocation.what & what) != 0) {
                places.push_back({0, node, allocation.offset});
            }
        }
    }
    return places.size() == 1 && what != Anything ? places[0] : nearest_of(nodes, mapped, places);
}

} // namespace clrscope::symbols
