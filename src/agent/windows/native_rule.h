#pragma once

#include "agent/libraries.h"
#include "unwind/x64/windows_walk.h"

namespace clrscope::agent {

// Nothing for a function without an entry, which has no frame.
inline std::optional<unwind::Rule> rule_in_library(Memory& memory, const Library& library,
                                                   const unwind::Registers& frame,
                                                   const unwind::StackView& stack) {
    const auto rule = unwind::x64::windows_rule(memory, {library.unwind_table, library.bias},
                                                frame.pc, frame.after_call);
    // Every thread starts in this library, in a function that returns to zero.
    if (unwind::Registers caller = frame; rule && frame.after_call && library.is_system_entry &&
                                          unwind::step(*rule, caller, stack) && caller.pc == 0) {
        return unwind::Rule::of(unwind::Rule::Kind::Root);
    }
    return rule;
}

} // namespace clrscope::agent
