#pragma once

// The descriptions of events, and how EventPipe stores them.

#include "base/bytes.h"

#include <map>
#include <optional>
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
    // Those of ETW.
    WindowsTime,
    NarrowString,
    SizedString, // of UTF-16, after its size in bytes
    Sid,         // after as many bytes as its `length` says, unless the first four are zeros
    Ipv4,
    Ipv6,
    Port,
};

struct EventField {
    FieldType type{};
    std::string name;
    std::vector<EventField> members = {}; // of an array, its item
    uint16_t length = 0;                  // of a fixed array
    std::string counted_by = {};          // an earlier field that has that length instead
};

struct EventKind {
    std::string name; // "Provider/Event"
    std::vector<EventField> fields;
};

// A table of events in the notation of clr/event_layouts.h.
class EventLayouts {
public:
    explicit EventLayouts(std::string_view text);

    // Its name is without the provider.
    std::optional<EventKind> find(uint32_t id, uint32_t pointer_size) const;

private:
    struct Layout {
        std::string name;
        std::vector<std::string> fields;
    };

    std::map<uint32_t, Layout> layouts_;
};

// Nothing unless it is one of the runtime's own events, which come without a description.
std::optional<EventKind> runtime_event_kind(std::string_view provider, uint32_t id,
                                            uint32_t pointer_size);

// From the metadata that the runtime gives a profiler, which .nettrace has too before version 6.
EventKind read_event_kind(const std::string& provider, uint32_t id, Bytes metadata,
                          uint32_t pointer_size = sizeof(Address));
// From the name and the fields in a row of version 6.
EventKind read_event_kind_6(const std::string& provider, uint32_t id, ByteReader& row,
                            uint32_t pointer_size);

// UTF-16 up to a zero.
std::string wide_text(ByteReader& in);

} // namespace clrscope::formats
