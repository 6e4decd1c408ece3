#pragma once

#include "base/bytes.h"

namespace clrscope::formats::etl {

// The "plain LZ77" of MS-XCA. False unless it fills `out` exactly.
bool unpack_xpress(Bytes packed, std::span<uint8_t> out);

} // namespace clrscope::formats::etl
