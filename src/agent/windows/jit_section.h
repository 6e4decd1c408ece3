#pragma once

// It holds only the function that stands between the runtime and the JIT.
#define CLRSCOPE_JIT_SECTION ".text$clrscope_b"

#include "base/memory.h"

namespace clrscope::agent {

// The linker puts the parts of a section in the order of their names.
[[gnu::section(".text$clrscope_a"), gnu::used]] static void before_jit_section() {}
[[gnu::section(".text$clrscope_c"), gnu::used]] static void after_jit_section() {
    asm volatile("");
}

inline bool is_in_jit_section(Address address) {
    return reinterpret_cast<Address>(&before_jit_section) < address &&
           address < reinterpret_cast<Address>(&after_jit_section);
}

} // namespace clrscope::agent
