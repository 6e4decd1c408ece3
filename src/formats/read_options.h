#pragma once

#include "base/clock.h"

#include <string>

namespace clrscope::formats {

// A trace has an event for each sample, so they are kept only as far as they are needed.
enum class EventUse : uint8_t { None, Counts, Details };

struct ReadOptions {
    // What lies outside this range may be passed over.
    Nanos from = 0;
    Nanos to = UINT64_MAX;
    // Take what comes before damage, and do not fail.
    bool salvage = false;
    // What the weights are, if the file does not say.
    std::string metric = {};
    EventUse events = EventUse::None;
};

} // namespace clrscope::formats
