#pragma once

#include <cstdint>

namespace clrscope {

// Fields of a 32-bit word, such as an arm64 instruction. A field has 1 to 31 bits.
constexpr uint32_t bits(uint32_t word, unsigned lowest, unsigned count) {
    return (word >> lowest) % (1U << count);
}

constexpr int32_t signed_bits(uint32_t word, unsigned lowest, unsigned count) {
    return static_cast<int32_t>(word << (32 - lowest - count)) >> (32 - count);
}

} // namespace clrscope
