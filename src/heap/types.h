#pragma once

#include "base/memory.h"
#include "symbols/distinct_names.h"

#include <string>
#include <vector>

namespace clrscope::heap {

using TypeId = uint32_t;

// What lies between the objects is in the heap as objects of these two types.
constexpr TypeId kFreeType = 0;
constexpr TypeId kUnreadType = 1;
constexpr TypeId kFirstRealType = 2;

// The numbers of these enumerations are stored in snapshots.
enum class FieldKind : uint8_t {
    Reference,
    Bool,
    Char,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Float,
    Double,
    Pointer,
    Decimal,
    DateTime,
    TimeSpan,
    Guid,
    Opaque, // a struct whose fields are not known
};

enum class Shape : uint8_t { Plain, Array, String };

// A field that is a struct is there as its own fields, with names like "Position.X".
struct Field {
    std::string name;
    uint32_t offset = 0;
    FieldKind kind = FieldKind::Opaque;
};

// An array's slots and fields are those of one item, with offsets from the item's start.
struct Type {
    std::string name;
    Address method_table = 0;
    Shape shape = Shape::Plain;
    uint32_t base_size = 0;
    uint32_t item_size = 0;
    bool is_collectible = false;
    std::vector<uint32_t> slots; // the offsets of references, rising
    std::vector<Field> fields;
    symbols::Spellings spellings = {}; // empty where the source has only `name`

    // The size counts the header that lies before the object's address.
    uint32_t items_offset() const { return base_size - uint32_t{sizeof(Address)}; }
    const Field* field(std::string_view wanted) const;
    // Empty for an item that is itself a reference.
    std::string slot_name(size_t slot) const;
    std::optional<size_t> slot_of(std::string_view field_name) const;
};

std::vector<Type> filler_types();

// Names those that have spellings, so that different types have different names.
void name_types(std::vector<Type>& types);

// For each type, whether `pattern` names it. That is its whole name if any type has it, or else its
// end from a dot on, with or without type arguments. `*` stands for anything.
std::vector<bool> types_named(const std::vector<Type>& types, std::string_view pattern);

} // namespace clrscope::heap
