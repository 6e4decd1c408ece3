#include "clr/signatures.h"

#include "clr/metadata.h"

namespace clrscope::clr {
namespace {

using namespace element;

constexpr unsigned kDeepestType = 64;
constexpr uint32_t kMostLocals = 0xFFFE;

void skip_type(ByteReader& in, unsigned depth);

void skip_modifiers(ByteReader& in) {
    while (in.peek() == RequiredModifier || in.peek() == OptionalModifier) {
        in.byte();
        read_compressed(in);
    }
}

// Up to the return type. Returns the number of parameters.
uint32_t skip_head(ByteReader& in) {
    if ((in.byte() & kGenericMethod) != 0) {
        read_compressed(in);
    }
    return read_compressed(in);
}

void skip_types(ByteReader& in, uint32_t count, unsigned depth) {
    for (; count > 0 && in.ok(); --count) {
        skip_type(in, depth);
    }
}

void skip_numbers(ByteReader& in) {
    for (uint32_t count = read_compressed(in); count > 0 && in.ok(); --count) {
        read_compressed(in);
    }
}

void skip_type(ByteReader& in, unsigned depth) {
    skip_modifiers(in);
    const uint8_t element = ++depth <= kDeepestType ? in.byte() : 0;
    switch (element) {
    case Pointer:
    case Reference:
    case Vector:
    case Sentinel:
        return skip_type(in, depth);
    case ValueType:
    case Class:
    case TypeParameter:
    case MethodParameter:
        read_compressed(in);
        return;
    case Array:
        skip_type(in, depth);
        read_compressed(in); // rank
        skip_numbers(in);    // sizes
        return skip_numbers(in);
    case Instantiation:
        skip_type(in, depth);
        return skip_types(in, read_compressed(in), depth);
    case FunctionPointer:
        return skip_types(in, skip_head(in) + 1, depth);
    case TypedReference:
    case NativeInt:
    case NativeUnsigned:
    case Object:
        return;
    default:
        if (element < Void || element > String) {
            in.fail();
        }
    }
}

} // namespace

MethodShape shape_of_method(Bytes method) {
    constexpr uint8_t kHasThis = 0x20;
    ByteReader in(method);
    MethodShape shape{(in.peek() & kHasThis) != 0, skip_head(in)};
    shape.result = in.peek();
    skip_type(in, 0);
    const uint32_t coded = shape.parameters != 0 && in.byte() == Class ? read_compressed(in) : 0;
    shape.first_class = coded % 4 == 0 ? coded / 4 : 0;
    return in.ok() ? shape : MethodShape{};
}

std::optional<Bytes> return_type_of(Bytes method) {
    ByteReader in(method);
    skip_head(in);
    skip_modifiers(in);
    const size_t start = in.position();
    const bool is_void = in.peek() == Void;
    skip_type(in, 0);
    return in.ok() ? std::optional(method.subspan(start, is_void ? 0 : in.position() - start))
                   : std::nullopt;
}

Bytes result_of_task(Bytes type) {
    ByteReader in(type);
    if (in.byte() != Instantiation) {
        return {};
    }
    skip_type(in, 0);
    read_compressed(in);
    return in.take(in.remaining());
}

void write_compressed(ByteWriter& out, uint32_t number) {
    if (number >= 0x4000) {
        out.fixed(__builtin_bswap32(number | 0xC000'0000U));
    } else if (number >= 0x80) {
        out.fixed(__builtin_bswap16(static_cast<uint16_t>(number | 0x8000U)));
    } else {
        out.fixed(static_cast<uint8_t>(number));
    }
}

std::optional<uint16_t> add_locals(Bytes locals, Bytes type, ByteWriter& out,
                                   element::Element first) {
    ByteReader in(locals);
    if (!in.at_end() && in.byte() != kLocals) {
        return std::nullopt;
    }
    const uint32_t old_count = locals.empty() ? 0 : read_compressed(in);
    const uint32_t count = old_count + (type.empty() ? 1 : 2);
    out.fixed(kLocals);
    write_compressed(out, count);
    out.raw(in.take(in.remaining()));
    out.fixed(first);
    out.raw(type);
    return in.ok() && out.ok() && count <= kMostLocals
               ? std::optional(static_cast<uint16_t>(old_count))
               : std::nullopt;
}

} // namespace clrscope::clr
