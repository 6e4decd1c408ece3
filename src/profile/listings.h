#pragma once

// The machine code of a function, with the weight of each instruction.

#include "profile/function_detail.h"

namespace clrscope::profile {

struct Instruction {
    uint32_t offset = 0;
    std::string text;
    LineWeight weight = {};
    std::optional<FunctionId> callee = {}; // the heaviest, if it has samples
};

struct ListedStatement {
    const Location* place = nullptr;
    std::vector<std::string> il;
    std::vector<Instruction> instructions = {};

    bool has_weight() const {
        return std::ranges::any_of(instructions,
                                   [](const Instruction& each) { return each.weight.total != 0; });
    }
};

// One compiled version of the function, or of a method into which it is inlined.
struct Listing {
    FunctionId method{};
    symbols::Tier tier = symbols::Tier::Unknown;
    LineWeight weight = {}; // inlined code counts as its own
    // Of an inlined function only its own. None if the code was not stored.
    std::vector<ListedStatement> statements = {};
};

// Heaviest first. Fails, with the reason, if there is none.
std::vector<Listing> listings_of(const Profile& profile, const Selection& selection,
                                 FunctionId function);

// What a jump to this offset is written as.
std::string code_label(uint64_t offset);

} // namespace clrscope::profile
