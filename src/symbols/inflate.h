#pragma once

#include "base/bytes.h"

#include <optional>
#include <string>

namespace clrscope::symbols {

// A deflate stream without a header, as the compilers embed them. Nothing unless it fits `size`.
std::optional<std::string> inflate_raw(Bytes packed, uint32_t size);

} // namespace clrscope::symbols
