#pragma once

#include "base/clock.h"

#include <optional>
#include <string>
#include <vector>

namespace clrscope::jobs {

struct TopRequest {
    std::string process;
    std::optional<Nanos> duration;
    Nanos interval = kSecond;
    uint32_t rows = 0; // as many as fit, or 10 in a stream
    bool plain = false;
    bool json = false;
    bool no_counters = false;
    bool no_io = false;
    std::vector<std::string> counters; // patterns for event sources and meters
};

// Until the duration is over, the process ends, or the user quits.
void top(const TopRequest& request);

} // namespace clrscope::jobs
