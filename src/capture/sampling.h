#pragma once

#include "profile/profile.h"

namespace clrscope::capture {

struct Provider {
    std::string name;
    uint64_t keywords = UINT64_MAX;
    uint32_t level = 5;
};

// From NAME[:KEYWORDS[:LEVEL]]. Throws UsageError.
Provider parse_provider(const std::string& text);

// What to record.
struct Sampling {
    bool cpu = false;
    bool wall = false;
    bool alloc = false;
    bool alloc_exact = false;
    bool live = false;
    bool native_memory = false;
    bool gc = false;
    bool callbacks = false;
    bool all = false;
    std::vector<Provider> providers;
    uint32_t rate = 250;

    // For the agent: what was asked for, with the default and with all that it rests on.
    uint64_t features() const;
    bool has(uint64_t feature) const { return (features() & feature) != 0; }
    // Those that were asked for come first.
    std::vector<std::string> metrics() const;
};

} // namespace clrscope::capture
