#pragma once

#include "clr/com.h"
#include "heap/heap.h"

#include <variant>

namespace clrscope::heap {

// The heap has no values, or not these.
struct Unknown {};
// A decimal, whose digits a double would change.
struct Digits {
    std::string text;
};

// A character, a date, a time span, a GUID and a pointer are text.
using Value = std::variant<Unknown, bool, int64_t, uint64_t, double, Digits, std::string>;

// From the bytes of a field that is no reference.
Value decode(FieldKind kind, Memory& memory, Address address);
// "?" if it is unknown.
std::string value_text(const Value& value);

// The first `most` characters of a string.
std::optional<std::string> read_text(const Heap& heap, ObjectId string, uint64_t most);

constexpr uint64_t kTicksPerSecond = 10'000'000;
constexpr uint64_t kTicksPerDay = kTicksPerSecond * 86'400;

// Of the bits of a DateTime.
std::string date_text(uint64_t data);
std::string clock_text(uint64_t ticks);
std::string guid_text(const clr::Guid& guid);

} // namespace clrscope::heap
