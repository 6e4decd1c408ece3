#pragma once

// The unwind codes of Windows on x86-64.

#include "base/memory.h"
#include "unwind/rule.h"

namespace clrscope::unwind::x64 {

// The rule at `offset` bytes into a function, from its UNWIND_INFO. Epilogues are not described
// there: see epilogue_rule.
Rule rule_from_unwind_info(Bytes unwind_info, uint32_t offset);

} // namespace clrscope::unwind::x64
