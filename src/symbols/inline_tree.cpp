#include "symbols/inline_tree.h"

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
    for (const IlStep& step : caller.steps()) {
        if (step.names_method()) {
            const std::string& called = caller.code->target_of(step.token).name;
            if (called == name || called == whole_name) {
                offsets.push_back(step.offset);
            }
        }
    }
    return offsets;
}

// For an inlinee that no call names: the target of a delegate, or any if the IL is not at hand.
bool is_plausible(const Method& caller, uint32_t offset) {
    if (caller.code == nullptr) {
        return offset != 0 && offset <= kLargestPlausibleOffset;
    }
    const IlStep* call = step_from(caller.steps(), offset);
    return call != nullptr && call->offset == offset && call->names_method() &&
           caller.code->target_of(call->token).name == "Invoke";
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

} // namespace

std::vector<InlineNode> link_inline_tree(const std::vector<StoredInlineNode>& stored) {
    const std::vector<uint32_t> parents = linked_parents(stored);
    std::vector<InlineNode> nodes;
    std::map<std::pair<uint32_t, std::string_view>, std::vector<uint32_t>> twins;
    for (const StoredInlineNode& node : stored) {
        uint32_t parent = parents[nodes.size()];
        parent = parent != kUnknown || nodes.empty() ? parent : find_parent(nodes, node);
        if (parent == kUnknown) {
            nodes.push_back(
                {node.method, 0, kNoIlOffset, !nodes.empty() && nodes[0].method->code != nullptr});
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

} // namespace clrscope::symbols
