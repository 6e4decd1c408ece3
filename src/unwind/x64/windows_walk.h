#pragma once

// A whole stack of Windows, where native code has the same tables as managed code. Unlike a Rule,
// this follows every register, since a frame may be based on any.

#include "unwind/rules.h"

namespace clrscope::unwind::x64 {

// False if the frame's code or stack cannot be read. A function without an entry has no frame.
bool step_windows_frame(Memory& memory, const ManagedBody& tables, Registers& registers);

// The same step as a Rule, which is Unknown for a frame that is based on a register that rules do
// not follow. Nothing if the function has no entry.
std::optional<Rule> windows_rule(Memory& memory, const ManagedBody& tables, Address pc,
                                 bool after_call);

// Of the function that holds the address, also if that is in a part that lies elsewhere. Zero if it
// has no entry.
Address start_of_function(Memory& memory, const ManagedBody& tables, Address address);

inline ManagedBody tables_of_library(Memory& memory, Address base) {
    const auto image = clr::PeImage::open(memory, base, clr::PeImage::Layout::Mapped);
    return {image ? image->runtime_functions().value_or(clr::Region{}) : clr::Region{}, base};
}

// `visit` gets the registers of each frame, and gives the tables of its code, or nothing to end the
// walk. True if it has reached the thread's first frame.
template <class Visit>
bool walk_windows_stack(Memory& memory, Registers registers, const Visit& visit) {
    constexpr size_t kMostFrames = 1'000'000;
    for (size_t count = 0; count < kMostFrames; ++count) {
        const std::optional<ManagedBody> tables = visit(registers);
        if (!tables || !step_windows_frame(memory, *tables, registers)) {
            return false;
        }
        if (registers.pc == 0) {
            return count != 0;
        }
        if (registers.after_call && !follows_call(memory, registers.pc)) {
            return false;
        }
    }
    return false;
}

} // namespace clrscope::unwind::x64
