#pragma once

// Rules from what arm64 instructions do to the stack on their way to a return.

#include "base/memory.h"
#include "unwind/rule.h"

namespace clrscope::unwind::arm64 {

// If the code at `pc` runs straight to a return or a tail call.
std::optional<Rule> epilogue_rule(Memory& memory, Address pc);

// By any way through its branches. Unknown if none is found.
Rule rule_by_way_out(Memory& memory, Address pc);

// For the vDSO and for musl, which have no tables. It also knows the return from a signal, and
// where threads begin in musl.
Rule rule_without_table(Memory& memory, Address pc, bool after_call, bool is_musl);

} // namespace clrscope::unwind::arm64
