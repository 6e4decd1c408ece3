#include "heap/values.h"

#include "clr/com.h"
#include "clr/managed_layout.h"
#include "support/text.h"

#include "heap/place.h"
#include <charconv>
#include <chrono>

namespace clrscope::heap {
namespace {

struct Decimal {
    uint32_t flags;
    uint32_t high;
    uint64_t low;
};

Value from_decimal(const Decimal& value) {
    __extension__ using Wide = unsigned __int128;
    const size_t scale = (value.flags >> 16U) & 0xFFU;
    std::string digits = fmt::format("{:0>{}}", (Wide{value.high} << 64U) | value.low, scale + 1);
    digits.insert(digits.size() - scale, scale == 0 ? 0 : 1, '.');
    return Digits{(value.flags >> 31U != 0 ? "-" : "") + digits};
}

Value from_span(int64_t signed_ticks) {
    const auto bits = static_cast<uint64_t>(signed_ticks);
    const uint64_t ticks = signed_ticks < 0 ? 0 - bits : bits;
    return fmt::format("{}{}{}", signed_ticks < 0 ? "-" : "",
                       ticks < kTicksPerDay ? "" : fmt::format("{}.", ticks / kTicksPerDay),
                       clock_text(ticks % kTicksPerDay));
}

// By its shortest digits, so that 0.1f stays 0.1.
Value from_float(float value) {
    const std::string digits = fmt::format("{}", value);
    double wide = value;
    std::from_chars(digits.data(), digits.data() + digits.size(), wide);
    return wide;
}

template <class Stored, class Convert>
Value converted(Memory& memory, Address address, const Convert& convert) {
    const auto stored = memory.get<Stored>(address);
    return stored ? Value(convert(*stored)) : Value();
}

template <class Stored, class Wide = int64_t> Value number(Memory& memory, Address address) {
    return converted<Stored>(memory, address, [](Stored value) { return Wide{value}; });
}

} // namespace

std::string clock_text(uint64_t ticks) {
    const uint64_t seconds = ticks / kTicksPerSecond;
    const uint64_t rest = ticks % kTicksPerSecond;
    return fmt::format("{:02}:{:02}:{:02}{}", seconds / 3600, seconds / 60 % 60, seconds % 60,
                       rest == 0 ? "" : fmt::format(".{:07}", rest));
}

// The top two bits are its kind, and 1 is UTC.
std::string date_text(uint64_t data) {
    using namespace std::chrono;
    const uint64_t ticks = data & (UINT64_MAX >> 2U);
    const year_month_day date(sys_days(year(1) / 1 / 1) + days(ticks / kTicksPerDay));
    return fmt::format("{:04}-{:02}-{:02}T{}{}", static_cast<int>(date.year()),
                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                       clock_text(ticks % kTicksPerDay), data >> 62U == 1 ? "Z" : "");
}

Value decode(FieldKind kind, Memory& memory, Address address) {
    switch (kind) {
    case FieldKind::Bool:
        return converted<uint8_t>(memory, address, [](uint8_t value) { return value != 0; });
    case FieldKind::Char:
        return converted<char16_t>(memory, address,
                                   [](char16_t value) { return to_utf8({&value, 1}); });
    case FieldKind::Int8:
        return number<int8_t>(memory, address);
    case FieldKind::UInt8:
        return number<uint8_t>(memory, address);
    case FieldKind::Int16:
        return number<int16_t>(memory, address);
    case FieldKind::UInt16:
        return number<uint16_t>(memory, address);
    case FieldKind::Int32:
        return number<int32_t>(memory, address);
    case FieldKind::UInt32:
        return number<uint32_t>(memory, address);
    case FieldKind::Int64:
        return number<int64_t>(memory, address);
    case FieldKind::UInt64:
        return number<uint64_t, uint64_t>(memory, address);
    case FieldKind::Float:
        return converted<float>(memory, address, from_float);
    case FieldKind::Double:
        return number<double, double>(memory, address);
    case FieldKind::Pointer:
        return converted<Address>(memory, address, format_address);
    case FieldKind::Decimal:
        return converted<Decimal>(memory, address, from_decimal);
    case FieldKind::DateTime:
        return converted<uint64_t>(memory, address, date_text);
    case FieldKind::TimeSpan:
        return converted<int64_t>(memory, address, from_span);
    case FieldKind::Guid:
        return converted<clr::Guid>(memory, address, guid_text);
    case FieldKind::Reference:
    case FieldKind::Opaque:
        break;
    }
    return {};
}

std::string value_text(const Value& value) {
    return std::visit(
        []<class T>(const T& own) -> std::string {
            if constexpr (std::is_same_v<T, Unknown>) {
                return "?";
            } else if constexpr (std::is_same_v<T, Digits>) {
                return own.text;
            } else {
                return fmt::format("{}", own);
            }
        },
        value);
}

std::optional<std::string> read_text(const Heap& heap, ObjectId string, uint64_t most) {
    if (!heap.values || heap.type(string).shape != Shape::String) {
        return std::nullopt;
    }
    return read_characters(*heap.values, heap.address(string) + clr::layout::kCharacters,
                           std::min(heap.length(string), most));
}

std::string guid_text(const clr::Guid& guid) {
    return fmt::format("{:08x}-{:04x}-{:04x}-{}-{}", guid.a, guid.b, guid.c,
                       to_hex(Bytes(guid.d).first(2)), to_hex(Bytes(guid.d).subspan(2)));
}

} // namespace clrscope::heap
