#pragma once

// How `run` tells the agent which variables it has set, so that the agent can take them back.

#include <string_view>

namespace clrscope::wire {

// In front of a variable's name: the value that it was given, and the one that it had, if any.
constexpr std::string_view kSetPrefix = "CLRSCOPE_SET_";
constexpr std::string_view kWasPrefix = "CLRSCOPE_WAS_";

} // namespace clrscope::wire
