#include "symbols/inline_tree.h"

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
    std::vector<uint32_t> offsets;
    for (const Method::Call& call : caller.calls()) {
        if (call.name == name || call.name == callee.raw_name) {
            offsets.push_back(call.offset);
        }
    }
    return offsets;
}

bool is_call(const Method& caller, uint32_t offset) {
    return caller.file == nullptr
               ? offset <= kLargestPlausibleOffset
               : std::ranges::count(caller.calls(), offset, &Method::Call::offset) != 0;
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

// The calls of `callee` that are still calls: those not inlined.
std::vector<Statement> remaining_calls(const std::vector<InlineNode>& nodes, const Method& callee) {
    std::set<std::pair<uint32_t, uint32_t>> inlined;
    for (const InlineNode& node : nodes) {
        inlined.emplace(node.parent, node.call_il_offset);
    }
    std::vector<Statement> calls;
    for (uint32_t node = 0; node < nodes.size(); ++node) {
        for (const uint32_t offset : call_sites(*nodes[node].method, callee)) {
            if (!inlined.contains({node, offset})) {
                calls.push_back({0, node, offset});
            }
        }
    }
    return calls;
}

// Where in `ancestor` the call is, or the inlined call that holds it. The largest number if
// neither.
uint64_t offset_within(const std::vector<InlineNode>& nodes, Statement call, uint32_t ancestor) {
    while (call.node > ancestor) {
        call = {0, nodes[call.node].parent, nodes[call.node].call_il_offset};
    }
    return call.node == ancestor ? call.il_offset : UINT64_MAX;
}

} // namespace

std::vector<InlineNode> link_inline_tree(const std::vector<StoredInlineNode>& stored) {
    const std::vector<uint32_t> parents = linked_parents(stored);
    std::vector<InlineNode> nodes;
    for (const StoredInlineNode& node : stored) {
        uint32_t parent = parents[nodes.size()];
        parent = parent != kUnknown || nodes.empty() ? parent : find_parent(nodes, node);
        if (parent == kUnknown) {
            nodes.push_back({node.method, 0, kNoIlOffset});
            continue;
        }
        const Method& caller = *nodes[parent].method;
        uint32_t offset = node.call_il_offset;
        if (!is_call(caller, offset)) {
            const auto offsets = call_sites(caller, *node.method);
            offset = offsets.size() == 1 ? offsets[0] : kNoIlOffset;
        }
        nodes.push_back({node.method, parent, offset});
    }
    return nodes;
}

Statement place_call(const std::vector<InlineNode>& nodes, Statement mapped, const Method& callee) {
    const std::vector<Statement> calls =
        nodes.size() > 1 ? remaining_calls(nodes, callee) : std::vector<Statement>{};
    // Outwards from the mapped statement, the first such call that comes at or after it.
    for (Statement at = mapped;; at = {0, nodes[at.node].parent, nodes[at.node].call_il_offset}) {
        const uint32_t from = at.il_offset < kEpilogue ? at.il_offset : 0;
        uint64_t nearest = UINT64_MAX;
        std::optional<Statement> found;
        for (const Statement& call : calls) {
            if (const uint64_t offset = offset_within(nodes, call, at.node);
                offset >= from && offset < nearest) {
                nearest = offset;
                found = call;
            }
        }
        if (found || at.node == 0) {
            return found.value_or(mapped);
        }
    }
}

} // namespace clrscope::symbols
