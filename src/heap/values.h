#pragma once

#include "clr/com.h"
#include "heap/heap.h"

#include <variant>

namespace clrscope::heap {

// The heap has no values, or not these.
struct Unknown {};
// Null if there is no object.
struct Reference {
    ObjectId object = kNoObject;
};
// A decimal, whose digits a double would change.
struct Digits {
    std::string text;
};

// A character, a date, a time span, a GUID and a pointer are text.
using Value =
    std::variant<Unknown, Reference, bool, int64_t, uint64_t, double, Digits, std::string>;

// A field of an object, or of one item of an array.
Value read_field(const Heap& heap, ObjectId object, const Field& field, uint64_t item = 0);
std::optional<int64_t> read_integer(const Heap& heap, ObjectId object, std::string_view field,
                                    uint64_t item = 0);
// The first `most` characters of a string.
std::optional<std::string> read_text(const Heap& heap, ObjectId string, uint64_t most);

// From the bytes of a field that is no reference.
Value decode(FieldKind kind, Memory& memory, Address address);

std::string guid_text(const clr::Guid& guid);

} // namespace clrscope::heap
