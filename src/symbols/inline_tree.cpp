#include "symbols/inline_tree.h"

#include <map>

namespace clrscope::symbols {
namespace {

constexpr uint32_t kUnknown = UINT32_MAX;
// Without the IL to check against, a larger offset is taken for garbage.
constexpr uint32_t kLargestPlausibleOffset = 0xFFFF;

class CallSites {
public:
    // The offsets at which the caller's IL calls a method with the callee's name.
    std::vector<uint32_t> of(const Method& caller, const Method& callee) {
        std::vector<uint32_t> offsets;
        for (const auto& [offset, name] : calls_in(caller)) {
            // An explicit implementation has its interface before the name.
            if (callee.raw_name == name || callee.raw_name.ends_with("." + name)) {
                offsets.push_back(offset);
            }
        }
        return offsets;
    }

    bool is_call(const Method& caller, uint32_t offset) {
        return caller.file == nullptr ? offset <= kLargestPlausibleOffset
                                      : calls_in(caller).contains(offset);
    }

private:
    const std::map<uint32_t, std::string>& calls_in(const Method& caller) {
        const auto [place, is_new] = calls_.try_emplace(&caller);
        if (is_new && caller.file != nullptr) {
            for (const IlCall& call : caller.file->calls_in(caller.token)) {
                place->second[call.offset] = caller.file->method(call.token).name;
            }
        }
        return place->second;
    }

    std::map<const Method*, std::map<uint32_t, std::string>> calls_;
};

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
uint32_t find_parent(const std::vector<InlineNode>& earlier, const StoredInlineNode& node,
                     CallSites& sites) {
    for (auto candidate = static_cast<uint32_t>(earlier.size() - 1);;
         candidate = earlier[candidate].parent) {
        const auto offsets = sites.of(*earlier[candidate].method, *node.method);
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
    CallSites sites;
    std::vector<InlineNode> nodes;
    for (const StoredInlineNode& node : stored) {
        if (nodes.empty()) {
            nodes.push_back({node.method, 0, kNoIlOffset});
            continue;
        }
        uint32_t parent = parents[nodes.size()];
        parent = parent != kUnknown ? parent : find_parent(nodes, node, sites);
        if (parent == kUnknown) {
            nodes.push_back({node.method, 0, kNoIlOffset});
            continue;
        }
        const Method& caller = *nodes[parent].method;
        uint32_t offset = node.call_il_offset;
        if (!sites.is_call(caller, offset)) {
            const auto offsets = sites.of(caller, *node.method);
            offset = offsets.size() == 1 ? offsets[0] : kNoIlOffset;
        }
        nodes.push_back({node.method, parent, offset});
    }
    return nodes;
}

} // namespace clrscope::symbols
