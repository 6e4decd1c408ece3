#pragma once

// IL as text, with the first instruction that no runtime would accept.

#include "clr/method_body.h"
#include "symbols/il_opcodes.h"

#include <functional>
#include <string>
#include <vector>

namespace clrscope::symbols {

struct CallShape {
    uint32_t parameters = 0;
    bool has_this = false; // beside the parameters
    bool returns = false;
};

struct IlToken {
    // Member if it is not known what it stands for, and None if it stands for nothing.
    IlOperand kind = IlOperand::None;
    std::string text = {};
    std::optional<CallShape> shape = {};
};

// What is not known is not checked.
struct IlMethod {
    Bytes code;
    std::span<const clr::Clause> clauses;
    std::optional<CallShape> shape;
    std::optional<size_t> local_count;
    std::function<IlToken(uint32_t)> resolve;
};

struct IlLine {
    uint32_t offset = 0;
    std::string opcode;
    std::string operand;
};

struct IlListing {
    uint32_t size = 0;
    std::vector<IlLine> lines;
    std::vector<std::string> clauses;
    std::optional<uint32_t> invalid; // an offset
    std::string fault;
};

// It checks opcodes, operands, branches and the depth of the stack, but not the types on it.
IlListing list_il(const IlMethod& method);

std::string il_label(uint64_t offset);

} // namespace clrscope::symbols
