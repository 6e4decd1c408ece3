#pragma once

#include "base/memory.h"

namespace clrscope::unwind::x64 {

// An x86-64 instruction, as far as following the stack needs it.
struct Instruction {
    static constexpr uint16_t kSecondMap = 0x100; // after 0F

    uint8_t length = 0;
    uint16_t opcode = 0;
    bool is_wide = false;
    uint8_t in_opcode = 0; // the register of a push or a pop
    // Of a ModRM byte. `rm` is a register, or the base of an address that has no index.
    uint8_t reg = kNone;
    uint8_t rm = kNone;
    bool is_direct = false;
    int32_t displacement = 0;
    int32_t immediate = 0;

    static constexpr uint8_t kNone = 0xFF;
    // In the numbers of the encoding.
    static constexpr uint8_t kBx = 3;
    static constexpr uint8_t kSp = 4;
    static constexpr uint8_t kBp = 5;
};

// Nothing for one that is cut off or invalid, or has a VEX or EVEX prefix.
std::optional<Instruction> decode(Bytes code);

} // namespace clrscope::unwind::x64
