#pragma once

#include "base/clock.h"

#include <optional>
#include <string>

namespace clrscope::cli {

// "30s", "1.5m", "250ms", "1h30m", or a number of seconds.
std::optional<Nanos> parse_duration(std::string_view text);

// A Unix time from a duration before `now`, from "14:05" (the last time that it was), or from
// "2026-03-01" with or without a time. It is local unless it ends in "Z".
std::optional<Nanos> parse_moment(const std::string& text, Nanos now);

// "500MB", "1.5G", "2GiB", or a number of bytes. Units without an "i" are powers of 1,000.
std::optional<uint64_t> parse_size(const std::string& text);

} // namespace clrscope::cli
