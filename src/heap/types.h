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

// "int" for Int32. Empty for a reference and for a struct.
std::string_view name_of(FieldKind kind);
std::optional<FieldKind> kind_named(std::string_view name);
size_t size_of(FieldKind kind);

// A field that is a struct or an enumeration. Without a name, it is all of a box or of an item.
struct StructField {
    std::string name;
    std::string type;
    Address enumeration = 0; // its method table
    uint32_t length = 0;     // of an inline array, whose items have names like "Slots[2]"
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
    symbols::Spellings spellings = {};   // empty where the source has only `name`
    std::vector<std::string> bases = {}; // the nearest first, without System.Object
    std::vector<StructField> structs = {};

    // The size counts the header that lies before the object's address.
    uint32_t items_offset() const { return base_size - uint32_t{sizeof(Address)}; }
    // Its name and then those of its bases, without type arguments.
    std::vector<std::string> lineage() const;
    // Or is derived from it.
    bool is(std::string_view plain_name) const;
    const Field* field(std::string_view wanted) const;
    // Empty for an item that is itself a reference.
    std::string slot_name(size_t slot) const;
    std::optional<size_t> slot_of(std::string_view field_name) const;
};

std::string without_type_arguments(std::string_view name);

struct StaticField {
    std::string name;
    FieldKind kind = FieldKind::Opaque;
    uint64_t bits = 0;
    StructField enumeration = {};
    bool is_struct = false; // and so a reference to a box
};

// The static fields of a type, or its thread-static ones on one thread.
struct Statics {
    symbols::Spellings type;
    uint32_t thread = 0;
    bool awaits_initializer = false;
    std::vector<StaticField> fields = {};
};

// One of the class library's, by its name.
bool is_collection(const Type& type);

std::vector<Type> filler_types();

// Names those that have spellings, so that different types have different names.
void name_types(std::vector<Type>& types);

// For each type, whether `pattern` names it. That is its whole name if any type has it, or else its
// end from a dot on, with or without type arguments. `*` stands for anything.
std::vector<bool> types_named(const std::vector<Type>& types, std::string_view pattern);

} // namespace clrscope::heap
