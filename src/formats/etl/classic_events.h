#pragma once

// The events of the Windows kernel, and those that merging adds. A trace does not describe them.

#include "formats/etl/record.h"
#include "formats/event_kind.h"

namespace clrscope::formats::etl {

// kOtherGroup if it is not known.
uint8_t group_of(const clr::Guid& provider);

// With the names that PerfView shows. Nothing for kOtherGroup.
std::optional<EventKind> classic_kind(const Record& record);

} // namespace clrscope::formats::etl
