#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace clrscope::cli {

// "500MB", "1.5G", "2GiB", or a number of bytes. Units without an "i" are powers of 1,000.
std::optional<uint64_t> parse_size(const std::string& text);

} // namespace clrscope::cli
