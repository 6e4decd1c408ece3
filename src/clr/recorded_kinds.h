#pragma once

// What the agent and the model of a profile both tell apart. Recordings store these numbers.

#include <cstddef>
#include <cstdint>

namespace clrscope::clr {

enum class Heap : uint8_t { Small = 0, Large = 1, Pinned = 2, Malloc = 3, Mapping = 4 };

// How an allocation was picked, and what its amount is.
enum class Weighing : uint8_t {
    Exact = 0,
    Poisson = 1,      // a byte of it was, at this mean distance
    Tick = 2,         // by the runtime's counter, which had run up this many bytes
    Threshold = 3,    // with the chance size / amount, or surely if it is larger
    FollowedOnly = 4, // likewise, and it is part of an exact count too
};

// Why a method that matches has no hooks.
enum class Unhooked : uint8_t { NoIl = 0, OfRuntime = 1, Collectible = 2, TooMany = 3, Failed = 4 };
constexpr size_t kUnhookedKinds = 5;

} // namespace clrscope::clr
