#pragma once

// The events through which EventCounters and System.Diagnostics.Metrics publish their values.

#include "formats/event_payload.h"

#include <optional>

namespace clrscope::formats {

constexpr std::string_view kMetricsProvider = "System.Diagnostics.Metrics";

struct CounterReading {
    std::string name; // "Source/Name", with its tags in braces
    std::string unit; // of a rate, with "/s"
    double value = 0;
};

// None for another event. `interval` is that of a metrics session, in seconds.
std::vector<CounterReading> counter_readings(const EventKind& kind, Bytes payload, double interval);

} // namespace clrscope::formats
