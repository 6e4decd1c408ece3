#pragma once

#include "capture/sampling.h"

namespace clrscope::capture {

struct CounterChoice {
    std::vector<std::string> names;  // of the event sources and meters that were chosen
    std::vector<Provider> providers; // that bring their values, and those of System.Runtime
};

// Those that match a pattern; or without patterns, those that are not the framework's.
CounterChoice choose_counters(const profile::Inventory& inventory,
                              const std::vector<std::string>& patterns);

} // namespace clrscope::capture
