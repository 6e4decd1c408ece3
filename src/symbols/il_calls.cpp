#include "symbols/il_calls.h"

#include "clr/il_instructions.h"

namespace clrscope::symbols {

namespace il = clr::il;

namespace {

std::optional<int64_t> constant_of(const il::Instruction& instruction) {
    constexpr uint16_t kLoadZero = 0x16;
    constexpr uint16_t kLoadByte = 0x1F;
    ByteReader operand(instruction.operand);
    if (instruction.opcode >= kLoadZero && instruction.opcode < kLoadByte) {
        return instruction.opcode - kLoadZero;
    }
    if (instruction.opcode == kLoadByte) {
        return operand.fixed<int8_t>();
    }
    return instruction.opcode == kLoadByte + 1 ? std::optional(operand.fixed<int32_t>())
                                               : std::nullopt;
}

} // namespace

std::vector<IlCall> find_il_calls(Bytes code) {
    std::vector<IlCall> calls;
    const bool whole = il::for_each_instruction(code, [&](const il::Instruction& each) {
        if (each.opcode == il::Call || each.opcode == il::CallVirtual ||
            each.opcode == il::NewObject) {
            calls.push_back({each.offset, ByteReader(each.operand).fixed<uint32_t>()});
        }
    });
    return whole ? calls : std::vector<IlCall>{};
}

std::vector<IlAllocation> find_il_allocations(Bytes code) {
    std::vector<IlAllocation> found;
    const bool whole = il::for_each_instruction(code, [&](const il::Instruction& each) {
        if (each.opcode == il::NewObject) {
            found.push_back({each.offset, Object});
        } else if (each.opcode == il::NewArray || each.opcode == il::Box) {
            found.push_back({each.offset, each.opcode == il::Box ? Box : Array});
        }
    });
    return whole ? found : std::vector<IlAllocation>{};
}

// Before it waits, a method stores the number of the await: ldc.i4, dup, stloc, stfld.
std::optional<uint32_t> find_await(Bytes code, int64_t state) {
    constexpr uint16_t kDuplicate = 0x25;
    constexpr uint16_t kStoreField = 0x7D;
    std::vector<il::Instruction> all;
    il::for_each_instruction(code, [&](const il::Instruction& each) { all.push_back(each); });
    for (size_t at = 0; state >= 0 && at + 3 < all.size(); ++at) {
        if (constant_of(all[at]) == state && all[at + 1].opcode == kDuplicate &&
            all[at + 3].opcode == kStoreField) {
            return all[at].offset;
        }
    }
    return std::nullopt;
}

} // namespace clrscope::symbols
