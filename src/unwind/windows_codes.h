#pragma once

// Managed code is described by Windows x64 unwind codes, on Linux too.

#include "clr/pe_image.h"
#include "unwind/rule.h"

namespace clrscope::unwind {

struct RuntimeFunction {
    uint32_t begin;
    uint32_t end;
    uint32_t unwind_info;
};

// The entry of a table, sorted by address, that holds `offset`.
std::optional<RuntimeFunction> find_runtime_function(Memory& memory, clr::Region table,
                                                     uint64_t offset);

// The rule at `offset` bytes into a function, from its UNWIND_INFO. Epilogues are not described
// there: see epilogue_rule.
Rule rule_from_unwind_info(Bytes unwind_info, uint32_t offset);

} // namespace clrscope::unwind
