#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

constexpr std::string_view kTimerSource = "CPU timers";
constexpr std::string_view kThreadSource = "a sampler thread";

// Nothing unless this is the CPU time of a recording, and has samples.
std::optional<ShareError> share_error(const Analysis& analysis);

// What work in step with the tick adds to the variance of a part of the total, for each unit of it.
double variance_from_ticks(const Analysis& analysis);

// The CPU time without samples, unless it is just the end of a few threads.
Nanos notable_unsampled_cpu(const Analysis& analysis);

} // namespace clrscope::profile
