#include "symbols/il_calls.h"

#include "base/bytes.h"

#include <array>

namespace clrscope::symbols {
namespace {

constexpr uint8_t kCall = 0x28;
constexpr uint8_t kSwitch = 0x45;
constexpr uint8_t kCallVirtual = 0x6F;
constexpr uint8_t kNewObject = 0x73;
constexpr uint8_t kBox = 0x8C;
constexpr uint8_t kNewArray = 0x8D;
constexpr uint8_t kTwoByteOpcode = 0xFE;

struct OperandRange {
    uint16_t first;
    uint16_t last;
    uint8_t size;
};

// ECMA-335 III.1.2.1. Other opcodes have no operand.
constexpr std::array<OperandRange, 26> kOperands{{
    {0x0E, 0x13, 1},     {0x1F, 0x1F, 1},     {0x20, 0x20, 4},     {0x21, 0x21, 8},
    {0x22, 0x22, 4},     {0x23, 0x23, 8},     {0x27, 0x29, 4},     {0x2B, 0x37, 1},
    {0x38, 0x44, 4},     {0x6F, 0x75, 4},     {0x79, 0x79, 4},     {0x7B, 0x81, 4},
    {0x8C, 0x8D, 4},     {0x8F, 0x8F, 4},     {0xA3, 0xA5, 4},     {0xC2, 0xC2, 4},
    {0xC6, 0xC6, 4},     {0xD0, 0xD0, 4},     {0xDD, 0xDD, 4},     {0xDE, 0xDE, 1},
    {0xFE06, 0xFE07, 4}, {0xFE09, 0xFE0E, 2}, {0xFE12, 0xFE12, 1}, {0xFE15, 0xFE16, 4},
    {0xFE19, 0xFE19, 1}, {0xFE1C, 0xFE1C, 4},
}};

size_t operand_size(uint16_t opcode) {
    for (const OperandRange& range : kOperands) {
        if (range.first <= opcode && opcode <= range.last) {
            return range.size;
        }
    }
    return 0;
}

// `visit(offset, opcode, operand)`. False if the IL ends inside an instruction.
template <class Visit> bool for_each_instruction(Bytes il, const Visit& visit) {
    ByteReader reader(il);
    while (!reader.at_end()) {
        const auto offset = static_cast<uint32_t>(reader.position());
        uint16_t opcode = reader.byte();
        if (opcode == kTwoByteOpcode) {
            opcode = static_cast<uint16_t>((opcode << 8U) | reader.byte());
        }
        visit(offset, opcode,
              reader.take(opcode == kSwitch ? uint64_t{reader.fixed<uint32_t>()} * 4
                                            : operand_size(opcode)));
    }
    return reader.ok();
}

} // namespace

std::vector<IlCall> find_il_calls(Bytes il) {
    std::vector<IlCall> calls;
    const bool whole =
        for_each_instruction(il, [&](uint32_t offset, uint16_t opcode, Bytes operand) {
            if (opcode == kCall || opcode == kCallVirtual || opcode == kNewObject) {
                calls.push_back({offset, ByteReader(operand).fixed<uint32_t>()});
            }
        });
    return whole ? calls : std::vector<IlCall>{};
}

std::vector<IlAllocation> find_il_allocations(Bytes il) {
    std::vector<IlAllocation> found;
    const bool whole = for_each_instruction(il, [&](uint32_t offset, uint16_t opcode, Bytes) {
        if (opcode == kNewObject) {
            found.push_back({offset, Object});
        } else if (opcode == kNewArray || opcode == kBox) {
            found.push_back({offset, opcode == kBox ? Box : Array});
        }
    });
    return whole ? found : std::vector<IlAllocation>{};
}

} // namespace clrscope::symbols
