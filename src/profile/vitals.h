#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// The state of one process in a short period, as `top` shows it.
struct Vitals {
    struct Reading {
        std::string name;
        std::string unit;
        double value = 0;
    };

    Span span;
    uint64_t allocated = 0;
    const Collection* last_collection = nullptr;
    size_t collections = 0;
    Nanos paused = 0;
    Nanos longest_pause = 0;
    const PoolState* pool = nullptr;
    uint64_t exceptions = 0;
    std::string commonest_exception; // its type
    // Of the waits for locks that ended in the period.
    uint64_t contentions = 0;
    Nanos waited = 0;
    std::vector<Reading> counters; // the last of each, by name

    double per_second(uint64_t amount) const {
        return static_cast<double>(amount) / to_seconds(span.length());
    }
};

// The profile must have one process, and the filter both ends.
Vitals vitals_of(const Analysis& analysis);

// Drops the samples and rows that `vitals_of` does not need for a period from `time` on.
void forget_before(Profile& profile, Nanos time);

} // namespace clrscope::profile
