#pragma once

#include "profile/profile.h"
#include "wire/protocol.h"

namespace clrscope::capture {

struct Provider {
    std::string name;
    uint64_t keywords = UINT64_MAX;
    uint32_t level = 5;
    std::string arguments = {}; // "key=value;..."
};

// From NAME[:KEYWORDS[:LEVEL[:ARGUMENTS]]]. Throws UsageError.
Provider parse_provider(const std::string& text);

// Both throw UsageError.
void add_thread_pattern(std::vector<std::string>& patterns, const std::string& text);
// Drops type arguments, as one hook serves every instantiation.
void add_method_pattern(std::vector<std::string>& patterns, const std::string& text);

// An option without a value that turns a feature of the agent on.
struct Switch {
    std::string_view flag;
    uint64_t feature;
    std::string_view help;
};
std::span<const Switch> all_switches();

// What to record.
struct Sampling {
    uint64_t flagged = 0; // the features of the switches that were given
    bool no_messages = false;
    bool no_code = false;
    bool keeps_literals = false;
    bool trap = false; // hold the first throw of each type
    bool all = false;
    bool tests = false;
    bool assertions = false;
    bool is_continuous = false; // for days: at an adaptive rate, and without what follows objects
    std::vector<std::string> watched; // threads
    Nanos stall_threshold = 100 * kMillisecond;
    std::vector<std::string> hooked; // methods
    // In place of the flags: exactly these features.
    uint64_t only = 0;
    std::vector<Provider> providers;
    // If not empty: samples count only between the events of this name with Start and with Stop.
    std::string during;
    uint32_t rate = 250;

    bool asks_for_any() const;
    // For the agent: what was asked for, with the default and with all that it rests on.
    uint64_t features() const;
    bool has(uint64_t feature) const { return (features() & feature) != 0; }
    bool stores_code() const { return !no_code && !is_continuous; }
    // The runtime's own events count too, as their event source is then set up.
    bool enables_event_sources() const;
    // Those that were asked for come first.
    std::vector<std::string> metrics() const;
    void write_start_message(ByteWriter& out) const;
};

} // namespace clrscope::capture
