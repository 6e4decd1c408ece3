#pragma once

// The buckets of a histogram of durations: one for each nanosecond up to 8, and then 8 for each
// doubling. They are stored in recordings.

#include "base/clock.h"

#include <algorithm>
#include <bit>

namespace clrscope {

// The last one starts at over an hour, and has no end.
constexpr size_t kLatencyBuckets = 320;

constexpr size_t latency_bucket(Nanos time) {
    const size_t shift = static_cast<size_t>(std::bit_width(time | 8U)) - 4;
    return std::min(shift * 8 + (time >> shift), kLatencyBuckets - 1);
}

constexpr Nanos latency_bucket_start(size_t bucket) {
    return bucket < 8 ? bucket : (8 + bucket % 8) << (bucket / 8 - 1);
}

} // namespace clrscope
