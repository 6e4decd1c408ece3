#pragma once

#include "symbols/method.h"

namespace clrscope::symbols {

// A node as the runtime stores it: see clr::InlineNode.
struct StoredInlineNode {
    std::shared_ptr<const Method> method;
    uint32_t call_il_offset = kNoIlOffset;
    uint32_t child = 0;
    uint32_t sibling = 0;
};

struct InlineNode {
    std::shared_ptr<const Method> method;
    uint32_t parent = 0; // always an earlier node, but for the root
    uint32_t call_il_offset = kNoIlOffset;
    bool is_orphan = false; // its real parent is not known, and is `parent` or one under that
};

// Gives each node its parent, and mends what the runtime gets wrong by looking at the IL: .NET 8
// breaks the links at every call that it failed to inline, and .NET 10 stores arbitrary call
// offsets. A node whose parent stays unknown goes under the root, without a line.
std::vector<InlineNode> link_inline_tree(const std::vector<StoredInlineNode>& stored);

} // namespace clrscope::symbols
