#pragma once

#include "clr/il_instructions.h"

#include <optional>
#include <string>
#include <vector>

namespace clrscope::symbols {

enum class IlOperand : char {
    None = '-',
    Signed = 'i',
    Unsigned = 'u',
    Real = 'r',
    Argument = 'a', // without an operand, the number is the name's last digit
    Local = 'l',
    Branch = 'b',
    Switch = 'w',
    // Tokens.
    Type = 'T',
    Field = 'F',
    Method = 'M',
    String = 'S',
    Signature = 'G',
    Member = 'A',
};

// What ECMA-335 III says of an instruction.
struct IlOpcode {
    static constexpr int kBySignature = -1;

    std::string_view name;
    int pops = 0;
    int pushes = 0;
    IlOperand operand = IlOperand::None;
    bool goes_on = true; // to the next instruction
};

// Without a name if there is no such instruction.
const IlOpcode& il_opcode(uint16_t number);

// The number of the argument or the local that it names.
uint32_t il_variable(const clr::il::Instruction& instruction);
// Of one that loads a 32-bit integer.
std::optional<int64_t> il_constant(const clr::il::Instruction& instruction);
std::vector<uint32_t> jump_targets(const clr::il::Instruction& jump);
// What a local without a name is called, as IL listings do.
std::string local_label(uint32_t number);

} // namespace clrscope::symbols
