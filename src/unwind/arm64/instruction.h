#pragma once

#include "base/memory.h"

namespace clrscope::unwind::arm64 {

constexpr Address kInstructionSize = 4;

// As far as following the stack needs it.
struct Instruction {
    // In the numbers of the encoding. The last is sp in an address, and otherwise mostly zero.
    static constexpr uint8_t kFrame = 29;
    static constexpr uint8_t kLink = 30;
    static constexpr uint8_t kStack = 31;
    static constexpr uint8_t kNone = 0xFF;

    enum class Kind : uint8_t {
        Other,       // it may overwrite `first`
        Add,         // first = base + amount
        Load,        // of `first` and `second`, from base + offset; then base += amount
        Store,       // likewise
        Call,        // `amount` is the distance, or zero through a register
        Jump,        // likewise
        Conditional, // likewise
        Return,
        Stop,
    };

    Kind kind = Kind::Other;
    uint8_t first = kNone;
    uint8_t second = kNone;
    uint8_t base = kNone;
    int32_t offset = 0;
    int32_t amount = 0;

    bool is_branch() const { return kind >= Kind::Call; }
};

Instruction decode(uint32_t code);

// One that cannot be read stops.
inline Instruction instruction_at(Memory& memory, Address address) {
    return decode(memory.get<uint32_t>(address).value_or(0));
}

} // namespace clrscope::unwind::arm64
