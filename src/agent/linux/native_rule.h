#pragma once

#include "agent/libraries.h"
#include "agent/linux/glibc.h"
#include "unwind/rules.h"

#include <unistd.h>

namespace clrscope::agent {

// Nothing where neither a table nor the code tells.
inline std::optional<unwind::Rule> rule_in_library(Memory& memory, const Library& library,
                                                   const unwind::Registers& frame,
                                                   const unwind::StackView&) {
    const auto in_libc = reinterpret_cast<Address>(&getpid);
    const bool is_musl = !is_on_glibc() && library.start <= in_libc && in_libc < library.end;
    return unwind::native_rule(memory, {library.unwind_table.address, is_musl}, frame.pc,
                               frame.after_call);
}

} // namespace clrscope::agent
