#pragma once

#include "capture/sampling.h"

namespace clrscope::jobs {

struct Trigger {
    enum Kind : uint8_t { Cpu, Memory, Pause, Starvation };
    enum Action : uint8_t { Keep, Snapshot };

    Kind kind;
    uint64_t level; // in percent of one CPU, bytes or nanoseconds
    Action action;
};

struct WatchRequest {
    capture::Sampling sampling;
    std::vector<std::string> patterns;
    std::string folder; // the user's own if empty
    uint64_t size = 1'000'000'000;
    Nanos period = 60 * kSecond;
    std::optional<Nanos> duration;
    profile::Labels labels;
    profile::Labels label_variables;
    std::vector<Trigger> triggers;
    Nanos cooldown = 600 * kSecond;
    uint64_t kept_size = 5'000'000'000;
    std::string clickhouse;
    std::string pyroscope;
    std::string otlp;
    uint64_t spool_size = 256'000'000;
    std::vector<std::string> symbol_folders;
    std::string version; // of clrscope
};

// Until the duration is over, or a signal asks to stop.
void watch(WatchRequest request);

} // namespace clrscope::jobs
