#pragma once

// Native code is described by DWARF call frame information in .eh_frame.

#include "base/memory.h"
#include "unwind/rule.h"

namespace clrscope::unwind {

struct NativeFrame {
    Rule rule;
    Address function = 0;
    int32_t pushed_bytes = 0; // of registers saved below the frame pointer, in a frame based on it
};

// Looks `pc` up through the search table in .eh_frame_hdr at `header`.
std::optional<NativeFrame> find_native_frame(Memory& memory, Address header, Address pc);

} // namespace clrscope::unwind
