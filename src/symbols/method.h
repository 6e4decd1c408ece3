#pragma once

#include "symbols/assembly_file.h"
#include "symbols/frame.h"

namespace clrscope::symbols {

// A managed method of a running process.
struct Method {
    Function function;
    uint32_t token = 0;
    std::string raw_name;         // as a call in IL spells it
    AssemblyFile* file = nullptr; // null if the assembly is not on disk

    struct Call : IlCall {
        std::string name;
    };
    struct Il {
        std::vector<Call> calls;
        std::vector<IlAllocation> allocations;
    };
    // Read on first use.
    const Il& il() const;
    const std::vector<Call>& calls() const { return il().calls; }
    mutable std::optional<Il> known_il = std::nullopt;
};

// From `native_offset` on, the code is that of this statement of this node of the inlining tree.
struct Statement {
    uint32_t native_offset = 0;
    uint32_t node = 0;
    uint32_t il_offset = 0;
};

} // namespace clrscope::symbols
