#pragma once

#include "base/processor.h"

namespace clrscope::musl {

// Offsets in musl's record of a thread. The records are linked in a ring.
constexpr size_t kNextAt = kIsArm64 ? 16 : 24;
constexpr size_t kTidAt = kIsArm64 ? 32 : 48;

} // namespace clrscope::musl
