#include "clr/method_body.h"

namespace clrscope::clr {
namespace {

constexpr uint8_t kTiny = 2;
constexpr uint16_t kLargeOf12Bytes = 0x3003;
constexpr uint16_t kHasSections = 0x8;
constexpr uint16_t kZeroesLocals = 0x10;

constexpr uint32_t kClauses = 0x1;
constexpr uint32_t kLargeSection = 0x40;
constexpr uint32_t kAnotherSection = 0x80;

Clause read_small_clause(ByteReader& in) {
    return {in.fixed<uint16_t>(), in.fixed<uint16_t>(), in.byte(), in.fixed<uint16_t>(), in.byte(),
            in.fixed<uint32_t>()};
}

// Returns whether another section follows.
bool read_section(ByteReader& in, Vec<Clause>& clauses) {
    in.take((4 - in.position() % 4) % 4);
    const auto head = in.fixed<uint32_t>();
    const bool large = (head & kLargeSection) != 0;
    const uint32_t size = large ? head >> 8U : (head >> 8U) & 0xFFU;
    // Some compilers leave the head out of the size.
    for (size_t count = size / (large ? sizeof(Clause) : 12); count > 0 && in.ok(); --count) {
        if (!clauses.push(large ? in.fixed<Clause>() : read_small_clause(in))) {
            in.fail();
        }
    }
    if ((head & kClauses) == 0) {
        in.fail();
    }
    return in.ok() && (head & kAnotherSection) != 0;
}

} // namespace

bool MethodBody::read(Bytes stored) {
    ByteReader in(stored);
    if ((in.peek() & 3U) == kTiny) {
        code = in.take(in.byte() >> 2U);
        return in.ok();
    }
    const auto flags = in.fixed<uint16_t>();
    zeroes_locals = (flags & kZeroesLocals) != 0;
    stack_size = in.fixed<uint16_t>();
    const auto code_size = in.fixed<uint32_t>();
    locals = in.fixed<uint32_t>();
    code = in.take(code_size);
    for (bool more = (flags & kHasSections) != 0; more;) {
        more = read_section(in, clauses);
    }
    return in.ok() && (flags & 0xF003U) == kLargeOf12Bytes;
}

uint32_t MethodBody::code_size_at(Memory& memory, Address address) {
    const uint8_t first = memory.get<uint8_t>(address).value_or(kTiny);
    return (first & 3U) == kTiny ? first >> 2U : memory.get<uint32_t>(address + 4).value_or(0);
}

void MethodBody::write(ByteWriter& out) const {
    out.fixed(static_cast<uint16_t>(kLargeOf12Bytes | (zeroes_locals ? kZeroesLocals : 0) |
                                    (clauses.empty() ? 0 : kHasSections)));
    out.fixed(stack_size);
    out.fixed(static_cast<uint32_t>(code.size()));
    out.fixed(locals);
    out.raw(code);
    if (!clauses.empty()) {
        constexpr std::array<uint8_t, 3> kPadding{};
        out.raw(Bytes(kPadding).first((4 - code.size() % 4) % 4));
        const Bytes stored = bytes_of_items(std::span(clauses));
        out.fixed(static_cast<uint32_t>((stored.size() + 4) << 8U) | kClauses | kLargeSection);
        out.raw(stored);
    }
}

} // namespace clrscope::clr
