#pragma once

#include "base/memory.h"

// It holds only the function that stands between the runtime and the JIT.
#define CLRSCOPE_JIT_SECTION "clrscope_jit"

// NOLINTBEGIN: the linker makes these names
extern "C" [[gnu::visibility("hidden")]] const char __start_clrscope_jit[], __stop_clrscope_jit[];
// NOLINTEND

namespace clrscope::agent {

inline bool is_in_jit_section(Address address) {
    return address_of(__start_clrscope_jit) <= address && address < address_of(__stop_clrscope_jit);
}

} // namespace clrscope::agent
