#pragma once

#include "base/clock.h"
#include "capture/sampling.h"
#include "symbols/symbol_sources.h"

#include <optional>

namespace clrscope::jobs {

// The status of a command that otherwise ends with that of its child.
constexpr int kOwnFailure = 125;

struct RecordingRequest {
    capture::Sampling sampling;
    std::string output; // named after the program and the time if empty
    symbols::SymbolSources symbols;
};

struct DumpConditions {
    bool crash = false;
    std::vector<std::string> exceptions; // patterns for their types
    uint64_t memory = 0;                 // resident bytes
};

// Runs the command to its end, and returns its exit status.
int run(const RecordingRequest& request, const DumpConditions& dumps,
        const std::vector<std::string>& command);

// Until the duration is over, the process ends, or a signal asks to stop. One that is controlled
// also answers each line "flush" on stdin, and stops when that is closed.
void record(const RecordingRequest& request, const std::string& id_or_name,
            std::optional<Nanos> duration, bool is_controlled);

} // namespace clrscope::jobs
