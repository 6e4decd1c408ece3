#pragma once

#include "base/clock.h"

#include <optional>
#include <string_view>

namespace clrscope::cli {

// "30s", "1.5m", "250ms", "1h30m", or a number of seconds.
std::optional<Nanos> parse_duration(std::string_view text);

} // namespace clrscope::cli
