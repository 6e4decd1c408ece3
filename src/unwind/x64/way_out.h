#pragma once

#include "base/memory.h"
#include "unwind/rule.h"

namespace clrscope::unwind::x64 {

// The rule at `pc` in compiled code that has no tables, from what its instructions do to the stack
// on a way from there to a return. Unknown if none is found.
Rule rule_by_way_out(Memory& memory, Address pc);

// Likewise in musl, which is built without tables. It also knows where threads begin there, and
// the return from a signal.
Rule musl_rule(Memory& memory, Address pc, bool after_call);

} // namespace clrscope::unwind::x64
