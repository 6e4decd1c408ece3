#include "unwind/arm64/instruction.h"

#include "base/bit_fields.h"

namespace clrscope::unwind::arm64 {
namespace {

using Kind = Instruction::Kind;

struct Word {
    uint32_t code;

    bool is(uint32_t mask, uint32_t value) const { return (code & mask) == value; }
    uint32_t bits(unsigned lowest, unsigned count) const {
        return clrscope::bits(code, lowest, count);
    }
    int32_t signed_bits(unsigned lowest, unsigned count) const {
        return clrscope::signed_bits(code, lowest, count);
    }
    uint8_t register_at(unsigned lowest) const { return static_cast<uint8_t>(bits(lowest, 5)); }
    // Where the last number means zero.
    uint8_t data_register_at(unsigned lowest) const {
        return register_at(lowest) != Instruction::kStack ? register_at(lowest)
                                                          : Instruction::kNone;
    }
};

std::optional<Instruction> decode_branch(Word word) {
    const auto to = [](Kind kind, int32_t distance) {
        return Instruction{.kind = kind, .amount = distance * 4};
    };
    if (word.is(0x7C000000, 0x14000000)) { // b, bl
        return to(word.bits(31, 1) != 0 ? Kind::Call : Kind::Jump, word.signed_bits(0, 26));
    }
    if (word.is(0xFF000000, 0x54000000) || word.is(0x7E000000, 0x34000000)) { // b.cond, cbz
        return to(Kind::Conditional, word.signed_bits(5, 19));
    }
    if (word.is(0x7E000000, 0x36000000)) { // tbz
        return to(Kind::Conditional, word.signed_bits(5, 14));
    }
    if (word.is(0xFEDFF000, 0xD61F0000)) { // br, blr, with authentication or not
        return to(word.bits(21, 1) != 0 ? Kind::Call : Kind::Jump, 0);
    }
    if (word.code == 0xD65F03C0 || word.is(0xFFFFFBFF, 0xD65F0BFF)) { // ret, retaa, retab
        return to(Kind::Return, 0);
    }
    // udf, brk, and a return through another register
    if (word.bits(16, 16) == 0 || word.is(0xFFE0001F, 0xD4200000) ||
        word.is(0xFFFFFC1F, 0xD65F0000)) {
        return to(Kind::Stop, 0);
    }
    return std::nullopt;
}

// `mode` is 1 where the base changes after the access, and 3 where it does so before.
Instruction access(Word word, bool is_load, bool is_of_words, uint32_t mode, int32_t distance) {
    const bool is_general = word.bits(26, 1) == 0;
    Instruction found{.kind = is_load ? Kind::Load : Kind::Store,
                      .first =
                          is_general && is_of_words ? word.data_register_at(0) : Instruction::kNone,
                      .base = word.register_at(5),
                      .offset = mode == 1 ? 0 : distance,
                      .amount = mode % 2 == 1 ? distance : 0};
    if (is_load && is_general && !is_of_words && found.amount == 0) {
        return {.first = word.data_register_at(0)};
    }
    return found;
}

std::optional<Instruction> decode_access(Word word) {
    const uint32_t size = word.bits(30, 2);
    if (word.is(0x3A000000, 0x28000000)) { // ldp, stp
        const int32_t unit = word.bits(26, 1) != 0 ? 4 << size : size == 2 ? 8 : 4;
        Instruction pair = access(word, word.bits(22, 1) != 0, size == 2, word.bits(23, 2),
                                  word.signed_bits(15, 7) * unit);
        pair.second = word.bits(26, 1) == 0 && size == 2 ? word.data_register_at(10) : pair.second;
        return pair;
    }
    const uint32_t operation = word.bits(22, 2);
    const bool is_of_words = size == 3 && operation < 2;
    if (word.is(0x3B200000, 0x38000000)) { // ldr, str, ldur, stur
        return access(word, operation != 0, is_of_words, word.bits(10, 2), word.signed_bits(12, 9));
    }
    if (word.is(0x3B000000, 0x39000000)) { // ldr, str
        return access(word, operation != 0, is_of_words, 0,
                      static_cast<int32_t>(word.bits(10, 12) << size));
    }
    return std::nullopt;
}

} // namespace

Instruction decode(uint32_t code) {
    const Word word{code};
    if (const auto branch = decode_branch(word)) {
        return *branch;
    }
    if (const auto found = decode_access(word)) {
        return *found;
    }
    if (word.is(0xBF800000, 0x91000000)) { // add, sub
        const auto amount = static_cast<int32_t>(word.bits(10, 12) << (12 * word.bits(22, 1)));
        return {.kind = Kind::Add,
                .first = word.register_at(0),
                .base = word.register_at(5),
                .amount = word.bits(30, 1) != 0 ? -amount : amount};
    }
    // Sums with an extended register, and masks, can write sp.
    if (word.is(0x3FE00000, 0x0B200000) ||
        (word.is(0x1F800000, 0x12000000) && word.bits(29, 2) != 3)) {
        return {.first = word.register_at(0)};
    }
    const bool computes = word.bits(26, 3) == 4 || word.bits(25, 3) == 5;
    const bool loads = word.is(0x3F000000, 0x18000000) || word.is(0x3F600C00, 0x38600800);
    return {.first = computes || loads ? word.data_register_at(0) : Instruction::kNone};
}

} // namespace clrscope::unwind::arm64
