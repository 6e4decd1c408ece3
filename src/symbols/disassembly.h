#pragma once

#include "base/memory.h"

#include <string>

namespace clrscope::symbols {

struct Disassembled {
    size_t size = 1;
    std::string text;
    // Where a call or a jump goes, if the code and the memory tell.
    std::optional<Address> target = {};
};

// One x86-64 instruction, in Intel's syntax. Nothing if its memory cannot be read.
std::optional<Disassembled> disassemble(Memory& memory, Address address);

} // namespace clrscope::symbols
