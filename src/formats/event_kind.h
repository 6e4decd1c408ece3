#pragma once

// EventPipe's descriptions of events.

#include "base/bytes.h"

#include <string>
#include <vector>

namespace clrscope::formats {

// System.TypeCode, and what EventPipe adds to it.
enum class FieldType : uint32_t {
    Object = 1,
    Boolean = 3,
    Char,
    SByte,
    Byte,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Single,
    Double,
    FileTime = 16,
    Guid,
    String,
    Array,
    VarInt,
    VarUInt,
    FixedArray,
    Utf8Unit,
    RelativeArray,
    PlacedArray,
    Boolean8,
    // These are in no file.
    Hex32 = 0x100,
    Hex64,
    SystemTime,
};

struct EventField {
    FieldType type{};
    std::string name;
    std::vector<EventField> members = {}; // of an array, its item
    uint16_t length = 0;                  // of a fixed array
};

struct EventKind {
    std::string name; // "Provider/Event"
    std::vector<EventField> fields;
};

// From the metadata that the runtime gives a profiler, which .nettrace has too before version 6.
EventKind read_event_kind(const std::string& provider, uint32_t id, Bytes metadata,
                          uint32_t pointer_size = sizeof(Address));
// From the name and the fields in a row of version 6.
EventKind read_event_kind_6(const std::string& provider, uint32_t id, ByteReader& row,
                            uint32_t pointer_size);

// UTF-16 up to a zero.
std::string wide_text(ByteReader& in);

} // namespace clrscope::formats
