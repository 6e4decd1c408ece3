#pragma once

// Private layouts of managed objects, the same in all versions.

#include "base/memory.h"

#include <cstddef>

namespace clrscope::clr::layout {

// Of an array or a string.
constexpr size_t kLength = 8;
constexpr size_t kItems = 16;
constexpr size_t kCharacters = 12;
constexpr size_t kEmptyStringSize = 22;

constexpr size_t kExceptionMessage = 16;

// The low bits of a weak reference's handle are flags.
constexpr Address kHandleFlags = 3;

// From .NET 11 on, a Continuation is an async method that the runtime has suspended. Its ResumeInfo
// has here the address of its await in the code, or zero if it only leads from one to another.
constexpr size_t kPlaceOfResumption = 8;
// The offset of its execution context, or zero.
constexpr size_t context_of_continuation(uint64_t flags) {
    const size_t number = (flags >> 4U) % 4;
    return number != 0 ? 24 + number * sizeof(Address) : 0;
}

// The word before an object holds the managed id of the thread that has locked it, unless it holds
// a hash code or the number of a sync block.
struct ThinLock {
    static constexpr size_t kDistance = 4;

    uint32_t word;

    uint32_t owner() const { return (word & 0x08000000U) != 0 ? 0 : word & 0xFFFFU; }
    uint32_t depth() const { return 1 + ((word >> 16U) & 0x3FU); }
};

// The start of a method table. Below it lies the description of where its objects hold references.
struct MethodTable {
    static constexpr uint32_t kHasItems = 0x80000000; // and the low 16 bits are their size
    static constexpr uint32_t kHasReferences = 0x01000000;

    uint32_t flags;
    uint32_t base_size;
    uint64_t counts;
    Address parent;
    Address module; // on .NET 8 the one that loaded it
    Address auxiliary;
    Address class_or_shared_table;
    Address item_type; // of an array
};

// The collector marks in the low bits of an object's first word.
constexpr Address kMarkBits = 7;

// Where a class points back to its method table.
constexpr size_t kTableOfClass = 16;

// A method table points to its class, or with a tag to the table that it shares its class with,
// and the class points back. Other memory passes only if it has such a tagged pointer.
inline bool is_method_table(Memory& memory, Address table) {
    constexpr size_t kClassOrSharedTable = offsetof(MethodTable, class_or_shared_table);
    constexpr Address kTag = 3;
    if (table == 0 || table % sizeof(Address) != 0) {
        return false;
    }
    Address next = memory.get<Address>(table + kClassOrSharedTable).value_or(0);
    if ((next & kTag) != 0) {
        table = next & ~kTag;
        next = memory.get<Address>(table + kClassOrSharedTable).value_or(0);
    }
    return memory.get<Address>(next + kTableOfClass) == table;
}

// The runtime makes a table for each layout of a Continuation. All have one class, which points
// back to only one of them, and none has a name. The runtime must not be asked about these.
inline bool is_table_of_continuation(Memory& memory, Address table) {
    const auto own = memory.get<MethodTable>(table);
    const Address other =
        own ? memory.get<Address>(own->class_or_shared_table + kTableOfClass).value_or(0) : 0;
    const auto sibling = memory.get<MethodTable>(other);
    return own && sibling && table % sizeof(Address) == 0 && own->parent != 0 &&
           sibling->class_or_shared_table == own->class_or_shared_table &&
           sibling->parent == own->parent && sibling->module == own->module && other != table;
}

} // namespace clrscope::clr::layout
