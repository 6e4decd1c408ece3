#pragma once

// Signatures of methods and of local variables (ECMA-335 II.23.2).

#include "base/bytes.h"

namespace clrscope::clr {

// long(long) and void(long), both in the managed calling convention.
constexpr std::array<uint8_t, 4> kLongFromLong{0x00, 1, 0x0A, 0x0A};
constexpr std::array<uint8_t, 4> kVoidFromLong{0x00, 1, 0x01, 0x0A};

// Empty for void. Nothing if the signature makes no sense.
std::optional<Bytes> return_type_of(Bytes method);

// Writes `locals`, which may be empty, with a long after them, and then one of `type` if that is
// not empty. Returns the number of the long.
std::optional<uint16_t> add_locals(Bytes locals, Bytes type, ByteWriter& out);

} // namespace clrscope::clr
