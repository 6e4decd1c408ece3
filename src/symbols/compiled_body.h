#pragma once

#include "symbols/disassembly.h"
#include "symbols/inline_tree.h"

namespace clrscope::symbols {

// One compiled version of a method.
struct CompiledBody {
    std::vector<InlineNode> nodes;     // the method, then what is inlined
    bool has_tree = false;             // if not, methods may be inlined that are no nodes
    std::vector<Statement> statements; // by native offset, each with an IL offset
    MachineSteps steps;                // empty if the code is not at hand
    uint32_t size = 0;

    // The last one that starts at or before the offset.
    Statement statement_at(uint64_t offset) const {
        const auto after =
            std::ranges::upper_bound(statements, offset, {}, &Statement::native_offset);
        return after != statements.begin()
                   ? *std::prev(after)
                   : Statement{0, 0, statements.empty() ? kNoIlOffset : kPrologue};
    }

    // Code that the JIT ties to no statement counts to the one before it.
    void order_statements() {
        std::erase_if(statements,
                      [](const Statement& each) { return each.il_offset == kNoIlOffset; });
        std::ranges::stable_sort(statements, {}, &Statement::native_offset);
    }
};

} // namespace clrscope::symbols
