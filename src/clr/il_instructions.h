#pragma once

// The instructions of a method's IL (ECMA-335 III).

#include "base/bytes.h"

#include <array>

namespace clrscope::clr::il {

// Those of two bytes have the first in their high half.
enum Opcode : uint16_t {
    Nop = 0x00,
    LoadThis = 0x02,
    LoadNull = 0x14,
    LoadMinusOne = 0x15,
    LoadInt8 = 0x1F,
    LoadInt64 = 0x21,
    Duplicate = 0x25,
    Jump = 0x27,
    Call = 0x28,
    CallIndirect = 0x29,
    Return = 0x2A,
    FirstShortBranch = 0x2B,
    FirstBranch = 0x38,
    Branch = FirstBranch,
    BranchIfZero = 0x39,
    BranchUnlessZero = 0x3A,
    BranchIfGreater = 0x3D,
    BranchUnlessEqual = 0x40,
    Switch = 0x45,
    LoadInt32At = 0x4A,
    Add = 0x58,
    CallVirtual = 0x6F,
    LoadString = 0x72,
    NewObject = 0x73,
    LoadField = 0x7B,
    StoreField = 0x7D,
    Box = 0x8C,
    NewArray = 0x8D,
    LoadToken = 0xD0,
    ToNativeInt = 0xD3,
    EndHandler = 0xDC,
    Leave = 0xDD,
    ShortLeave = 0xDE,
    TwoBytes = 0xFE,
    LoadArgument = 0xFE09,
    LoadLocal = 0xFE0C,
    StoreLocal = 0xFE0E,
    Tail = 0xFE14,
    Constrained = 0xFE16,
};

struct OperandRange {
    uint16_t first;
    uint16_t last;
    uint8_t size;
};

// Other opcodes have no operand.
constexpr std::array<OperandRange, 26> kOperands{{
    {0x0E, 0x13, 1},     {0x1F, 0x1F, 1},     {0x20, 0x20, 4},     {0x21, 0x21, 8},
    {0x22, 0x22, 4},     {0x23, 0x23, 8},     {0x27, 0x29, 4},     {0x2B, 0x37, 1},
    {0x38, 0x44, 4},     {0x6F, 0x75, 4},     {0x79, 0x79, 4},     {0x7B, 0x81, 4},
    {0x8C, 0x8D, 4},     {0x8F, 0x8F, 4},     {0xA3, 0xA5, 4},     {0xC2, 0xC2, 4},
    {0xC6, 0xC6, 4},     {0xD0, 0xD0, 4},     {0xDD, 0xDD, 4},     {0xDE, 0xDE, 1},
    {0xFE06, 0xFE07, 4}, {0xFE09, 0xFE0E, 2}, {0xFE12, 0xFE12, 1}, {0xFE15, 0xFE16, 4},
    {0xFE19, 0xFE19, 1}, {0xFE1C, 0xFE1C, 4},
}};

inline size_t operand_size(uint16_t opcode) {
    for (const OperandRange& range : kOperands) {
        if (range.first <= opcode && opcode <= range.last) {
            return range.size;
        }
    }
    return 0;
}

struct Instruction {
    uint32_t offset;
    uint32_t end;
    uint16_t opcode;
    Bytes operand; // of a switch, its targets
};

// False if the IL ends inside an instruction.
template <class Visit> bool for_each_instruction(Bytes code, const Visit& visit) {
    ByteReader reader(code);
    while (!reader.at_end()) {
        const auto offset = static_cast<uint32_t>(reader.position());
        uint16_t opcode = reader.byte();
        if (opcode == TwoBytes) {
            opcode = static_cast<uint16_t>((opcode << 8U) | reader.byte());
        }
        const Bytes operand = reader.take(opcode == Switch ? uint64_t{reader.fixed<uint32_t>()} * 4
                                                           : operand_size(opcode));
        visit(Instruction{offset, static_cast<uint32_t>(reader.position()), opcode, operand});
    }
    return reader.ok();
}

} // namespace clrscope::clr::il
