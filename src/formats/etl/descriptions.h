#pragma once

// The three ways in which a trace describes the events of other providers than the kernel.

#include "formats/etl/record.h"
#include "formats/event_kind.h"

namespace clrscope::formats::etl {

// Their fields have this type for a pointer, since they serve events of 32 and of 64 bits.
constexpr FieldType kPointerField{0x1FF};

// The XML that an EventSource sends.
struct Manifest {
    std::string provider;
    std::map<uint16_t, EventKind> events; // by id
};
Manifest read_manifest(std::string_view xml);

// The TRACE_EVENT_INFO that merging adds for a provider that is installed on the machine.
struct EventInfo {
    clr::Guid provider; // or for a classic event, the GUID in its header
    uint16_t id = 0;    // or its opcode
    uint8_t version = 0;
    EventKind kind;
};
std::optional<EventInfo> read_event_info(Bytes payload);

// What a TraceLogging event carries itself.
EventKind read_schema(const std::string& provider, Bytes schema, uint8_t opcode);

} // namespace clrscope::formats::etl
