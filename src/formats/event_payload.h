#pragma once

// EventPipe's descriptions of events, and the text of their payloads.

#include "base/bytes.h"

#include <string>
#include <vector>

namespace clrscope::formats {

struct EventField {
    uint32_t type = 0; // System.TypeCode
    std::string name;
    std::vector<EventField> members;
};

struct EventKind {
    std::string name; // "Provider/Event"
    std::vector<EventField> fields;
};

// The runtime's own events come without names and fields.
EventKind read_event_kind(const std::string& provider, uint32_t id, Bytes metadata);

struct EventValue {
    std::string name;
    std::string text;
    bool is_string = false;
};

// Up to the first field that it cannot read, with those of structs in their place.
std::vector<EventValue> payload_values(const EventKind& kind, Bytes payload);

// "name=value ...", and in hexadecimal the start of what no field describes.
std::string payload_text(const EventKind& kind, Bytes payload);

} // namespace clrscope::formats
