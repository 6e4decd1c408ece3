#pragma once

// The part of the model that is about waits, exceptions and calls. Times count from the start of
// the recording.

#include "base/clock.h"
#include "clr/recorded_kinds.h"
#include "profile/ids.h"

#include <bit>
#include <string>
#include <vector>

namespace clrscope::profile {

enum class WaitEnd : uint8_t {
    Woken = 0,
    GaveUp = 1, // without the lock
    Unseen = 2, // it lasted at most this long
};

// One wait that the runtime announced.
struct Wait {
    Nanos time = 0;
    ThreadId thread{};
    StackId stack = StackId::Empty;
    Nanos duration = 0;
    WaitEnd end = WaitEnd::Woken;
    uint64_t lock = 0;   // tells the locks of a process apart; zero for a handle
    uint32_t holder = 0; // its OS id, as the wait began

    bool operator==(const Wait&) const = default;
};

// Like exceptions of one thread, within 0.1 s of `time`. The stack ends in their type.
struct Throw {
    Nanos time = 0;
    ThreadId thread{};
    StackId stack = StackId::Empty;
    uint32_t count = 1;
    TextId message{};
    bool message_is_sample = false;   // the others may have had other ones
    StackId catcher = StackId::Empty; // of one frame; empty if none was seen

    bool operator==(const Throw&) const = default;
};

struct PoolState {
    Nanos time = 0;
    ProcessId process{};
    uint32_t threads = 0;
    uint32_t working = 0;
    uint64_t queued = 0;
    Nanos suspended = 0; // for how long the runtime has stopped the program so far

    bool operator==(const PoolState&) const = default;
};

struct Bucket {
    uint32_t index = 0; // as in base/latency.h
    uint64_t calls = 0;

    bool operator==(const Bucket&) const = default;
};

// The calls of one hooked method that ended on one thread, since its last row.
struct CallTimes {
    Nanos time = 0;
    ThreadId thread{};
    LocationId method{};
    Nanos total = 0; // a call inside another of the same method does not add to it
    Nanos longest = 0;
    uint64_t untimed = 0; // in no bucket: still running, or ended unseen
    std::vector<Bucket> buckets;

    bool operator==(const CallTimes&) const = default;
};

struct Unhooked {
    uint64_t count = 0;
    std::string first;

    bool operator==(const Unhooked&) const = default;
};

// How one process's calls were recorded.
struct Hooking {
    uint64_t methods = 0;
    uint64_t cost = 0; // of a call, in picoseconds
    uint64_t lost_calls = 0;
    std::vector<Unhooked> unhooked; // by clr::Unhooked
    // Methods whose hooks were taken out early, because a deep recursion needed the stack.
    std::vector<std::string> stopped = {};
    // Methods without a counted call that code generated before an attach may have inlined.
    Unhooked unseen = {};

    bool operator==(const Hooking&) const = default;
};

// A reading of one of the program's own counters or instruments.
struct Counter {
    Nanos time = 0;
    ThreadId thread{};
    TextId name{}; // "Source/Name", with its tags in braces
    TextId unit{};
    uint64_t value_bits = 0;

    double value() const { return std::bit_cast<double>(value_bits); }

    bool operator==(const Counter&) const = default;
};

struct EventSource {
    std::string name;
    bool enabled = false;
    uint32_t level = 0;
    uint64_t keywords = 0;
    uint32_t counter_interval = 0; // in milliseconds, if somebody listens to its counters

    bool operator==(const EventSource&) const = default;
};

struct Inventory {
    std::vector<EventSource> sources;
    std::vector<std::string> meters;

    bool operator==(const Inventory&) const = default;
};

} // namespace clrscope::profile
