#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

constexpr std::string_view kTimerSource = "CPU timers";

// How far a function's share of the sampled CPU time can be from the truth, each from 0 to 1.
struct ShareError {
    double by_chance = 0; // the 95% interval of a share of one half, which is the widest
    double in_step = 0;   // from work that repeats in step with the kernel's tick
    double unsampled = 0; // from CPU time without samples

    double total() const { return std::min(1., by_chance + in_step + unsampled); }
};

// Nothing unless this is the CPU time of a recording, and has samples.
std::optional<ShareError> share_error(const Analysis& analysis);

// What work in step with the tick adds to the variance of a part of the total, for each unit of it.
double variance_from_ticks(const Analysis& analysis);

// The CPU time without samples, unless it is just the end of a few threads.
Nanos notable_unsampled_cpu(const Analysis& analysis);

} // namespace clrscope::profile
