#pragma once

// What clrscope and the agent agree on about loading the agent.

#include "clr/com.h"

#include <string_view>

namespace clrscope::wire {

// How `run` tells the agent which variables it has set, so that the agent can take them back.
// In front of a variable's name: the value that it was given, and the one that it had, if any.
constexpr std::string_view kSetPrefix = "CLRSCOPE_SET_";
constexpr std::string_view kWasPrefix = "CLRSCOPE_WAS_";

// A notification-only profiler of the agent's library that does nothing. When a main profiler
// declines to load, as an APM agent may, .NET 8 to 11 count one notification-only profiler too few,
// and at a count of zero they give the agent no callback. This one is loaded first, to make up
// for that.
constexpr clr::Guid kSpareClass = clr::guid(0x6C1B7A52, 0x93D4, 0x4E0F, 0xA7C8'51F20B9E6D36);
constexpr std::string_view kSpareClassText = "{6C1B7A52-93D4-4E0F-A7C8-51F20B9E6D36}";

} // namespace clrscope::wire
