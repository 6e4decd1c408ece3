#pragma once

// What the unwinder must learn from arm64 instructions, where no table tells.

#include "base/memory.h"
#include "unwind/walk.h"

namespace clrscope::unwind::arm64 {

bool follows_call(Memory& memory, Address return_address);

// Whether it is the function that is never called, in whose name the runtime builds the frame over
// a hardware fault.
bool is_fault_wrapper(Memory& memory, Address function);

// The first pair of words from `from` on that can be a saved fp and a return address. With
// `function`, only one of a direct call of that.
std::optional<Address> find_frame_record(Memory& memory, Address from, const StackView& stack,
                                         std::optional<Address> function);

} // namespace clrscope::unwind::arm64
