#pragma once

// Signatures of methods and of local variables (ECMA-335 II.23.2).

#include "base/bytes.h"

namespace clrscope::clr {

namespace element {
enum Element : uint8_t {
    Void = 0x01,
    Int = 0x08,
    Long = 0x0A,
    String = 0x0E,
    Pointer = 0x0F,
    Reference = 0x10,
    ValueType = 0x11,
    Class = 0x12,
    TypeParameter = 0x13,
    Array = 0x14,
    Instantiation = 0x15,
    TypedReference = 0x16,
    NativeInt = 0x18,
    NativeUnsigned = 0x19,
    FunctionPointer = 0x1B,
    Object = 0x1C,
    Vector = 0x1D,
    MethodParameter = 0x1E,
    RequiredModifier = 0x1F,
    OptionalModifier = 0x20,
    ByAddress = 0x21, // the runtime's own: the address of a type follows
    Sentinel = 0x41,
    Pinned = 0x45,
};
} // namespace element

// Of the first byte.
constexpr uint8_t kLocals = 0x07;
constexpr uint8_t kGenericMethod = 0x10;

// long(long) and void(long), both in the managed calling convention.
constexpr std::array<uint8_t, 4> kLongFromLong{0x00, 1, 0x0A, 0x0A};
constexpr std::array<uint8_t, 4> kVoidFromLong{0x00, 1, 0x01, 0x0A};
// void(long, int, object) and int(object)
constexpr std::array<uint8_t, 6> kVoidFromMarkHashAndText{0x00, 3, 0x01, 0x0A, 0x08, 0x1C};
constexpr std::array<uint8_t, 4> kIntFromObject{0x00, 1, 0x08, 0x1C};

struct MethodShape {
    bool has_this = false;
    uint32_t parameters = 0;
    uint8_t result = 0;       // its first element
    uint32_t first_class = 0; // the TypeDef row of the first parameter's class, if it has one
};
MethodShape shape_of_method(Bytes method);

// Empty for void. Nothing if the signature makes no sense.
std::optional<Bytes> return_type_of(Bytes method);
// The T of a Task<T> or a ValueTask<T>. Empty for a task without a result.
Bytes result_of_task(Bytes type);

void write_compressed(ByteWriter& out, uint32_t number);

// Writes `locals`, which may be empty, with one of `first` after them, and then one of `type` if
// that is not empty. Returns the number of the first.
std::optional<uint16_t> add_locals(Bytes locals, Bytes type, ByteWriter& out,
                                   element::Element first = element::Long);

} // namespace clrscope::clr
