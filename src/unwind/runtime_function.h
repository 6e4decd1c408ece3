#pragma once

// Managed code is described by the unwind tables of Windows, on Linux too.

#include "clr/pe_image.h"

namespace clrscope::unwind {

struct RuntimeFunction {
    uint32_t begin;
    uint32_t end;
    uint32_t unwind_info;
};

// The entry of a table, sorted by address, that holds `offset`. Offsets count from `base`.
std::optional<RuntimeFunction> find_runtime_function(Memory& memory, clr::Region table,
                                                     Address base, uint64_t offset);

} // namespace clrscope::unwind
