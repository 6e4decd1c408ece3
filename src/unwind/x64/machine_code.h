#pragma once

// What the unwinder must learn from x86-64 instructions, where no table tells.

#include "base/memory.h"
#include "unwind/rule.h"
#include "unwind/walk.h"

namespace clrscope::unwind::x64 {

struct CallSite {
    std::optional<Address> target; // of a direct call
};

// The call instruction that ends at `return_address`, if the bytes there can be one.
std::optional<CallSite> call_before(Memory& memory, Address return_address);

// The rule at `pc` if `code`, the bytes from there on, is the rest of an epilogue. A jump out of
// [begin, end) is a tail call.
std::optional<Rule> epilogue_rule(Bytes code, Address pc, Address begin, Address end);

// For an interrupted instruction in code without tables. The runtime's stubs push a few words at
// most, so the nearest word that follows a call is the return address.
Rule stub_rule(Memory& memory, const Registers& registers, const StackView& stack);

// The kernel tells only pc and rsp of a blocked thread. This finds rbp for a native frame whose
// rule needs it, from the size of the frame that the prologue at `function` sets up.
std::optional<Address> recover_fp(Memory& memory, Address function, int32_t pushed_bytes,
                                  const Registers& registers, const StackView& stack);

} // namespace clrscope::unwind::x64
