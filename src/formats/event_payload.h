#pragma once

// The text of an event's payload.

#include "formats/event_kind.h"

namespace clrscope::formats {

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
