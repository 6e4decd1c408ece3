#pragma once

#include "base/processor.h"

#include <string>
#include <vector>

namespace clrscope::symbols {

struct Disassembled {
    size_t size = 1;
    std::string text;
    // Where a call or a jump goes, if the code and the memory tell.
    std::optional<Address> target = {};
};

// Each gives nothing if the memory cannot be read. The syntax for x86-64 is Intel's.
std::optional<Disassembled> disassemble_x64(Memory& memory, Address address);
std::optional<Disassembled> disassemble_arm64(Memory& memory, Address address);

inline std::optional<Disassembled> disassemble(Memory& memory, Address address) {
    return kIsArm64 ? disassemble_arm64(memory, address) : disassemble_x64(memory, address);
}

// The offsets of a method's calls and tail calls. Nothing if it is not all code.
std::optional<std::vector<size_t>> find_calls_x64(Bytes code);
std::optional<std::vector<size_t>> find_calls_arm64(Bytes code);

inline std::optional<std::vector<size_t>> find_calls(Bytes code) {
    return kIsArm64 ? find_calls_arm64(code) : find_calls_x64(code);
}

} // namespace clrscope::symbols
