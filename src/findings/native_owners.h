#pragma once

#include "heap/facts.h"

namespace clrscope::findings {

// Empty unless malloc has handed out much, and more than the managed heap takes.
std::string native_memory_text(const heap::NativeMemory& native, uint64_t managed_bytes);

} // namespace clrscope::findings
