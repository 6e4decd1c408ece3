#include "symbols/il_calls.h"

#include "clr/il_instructions.h"

namespace clrscope::symbols {

namespace il = clr::il;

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

} // namespace clrscope::symbols
