#pragma once

// The unwind codes of Windows on arm64. The runtime never writes the packed form.

#include "base/memory.h"
#include "unwind/rule.h"

namespace clrscope::unwind::arm64 {

// In bytes, or zero if it cannot be read.
uint32_t function_length(Memory& memory, Address unwind_info);

// The rule at `offset` bytes into a function, outside its epilogues: see epilogue_rule for those.
Rule rule_from_unwind_info(Memory& memory, Address unwind_info, uint32_t offset);

} // namespace clrscope::unwind::arm64
