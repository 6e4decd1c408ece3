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

// "name=value ...", and in hexadecimal the start of what no field describes.
std::string payload_text(const EventKind& kind, Bytes payload);

} // namespace clrscope::formats
