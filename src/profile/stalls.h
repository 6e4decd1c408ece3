#pragma once

#include "profile/selection.h"
#include "profile/waits.h"

namespace clrscope::profile {

enum class Cause : uint8_t { Cpu, Lock, Wait, Io, Sleep, Gc, Jit };
constexpr std::array<std::string_view, 7> kCauseKeys{"cpu",   "lock", "wait", "io",
                                                     "sleep", "gc",   "jit"};
constexpr std::array<std::string_view, 7> kCauseNames{"CPU",   "lock",     "wait", "I/O",
                                                      "sleep", "GC pause", "JIT"};

// A period over the threshold in which a watched thread did not return to its wait.
struct Stall {
    uint32_t number = 0; // from 1, in the order of time
    ThreadId thread{};
    Span span;
    bool is_cut = false; // by the start or the end of the recording, or of the range
    std::array<Nanos, kCauseKeys.size()> by_cause{};
    std::vector<std::pair<StackId, Nanos>> stacks; // heaviest first
    StackId culprit = StackId::Empty;              // the heaviest of its main cause

    Cause cause() const {
        return static_cast<Cause>(std::ranges::max_element(by_cause) - by_cause.begin());
    }
};

struct WatchedThread {
    ThreadId thread{};
    std::optional<StackId> wait; // nothing if it was never seen waiting for work
    Nanos time = 0;
    Nanos stalled = 0;
    size_t stalls = 0;
    Nanos longest = 0; // away from its wait, also under the threshold
    // For how long something that comes at a random moment waits, on average.
    Nanos mean_delay = 0;

    double responsiveness() const {
        return time == 0 ? 1 : 1 - to_seconds(stalled) / to_seconds(time);
    }
};

struct Stalls {
    Nanos threshold = 0;
    std::vector<WatchedThread> threads;
    std::vector<Stall> all;
    uint32_t only = 0; // the one that was asked for
};

// When the watched threads were away from their waits, in the whole recording.
struct BusyPeriods {
    // What one wall sample says about a stall.
    struct Piece {
        Span span; // empty for a running sample, which counts at its end
        Nanos time = 0;
        Cause cause = Cause::Cpu;
        StackId stack = StackId::Empty;
    };
    struct Long {
        ThreadId thread{};
        Span span;
        bool is_cut = false;
        std::vector<Piece> pieces;
    };
    struct OfThread {
        ThreadId thread{};
        std::optional<StackId> wait;
        Span life;
        std::vector<Span> busy;
    };

    Nanos threshold = 0;
    uint32_t only = 0;
    std::vector<OfThread> threads;
    std::vector<Long> stalls; // in the order of time
};

// Also gives the profile the samples of the metric `stalls`: the wall samples inside them.
BusyPeriods derive_stalls(Profile& profile, const std::vector<Waited>& waits, const Filter& filter);

// Those that reach into the range, each with its part there.
Stalls stalls_within(const BusyPeriods& periods, Span range);

// In the order of time.
std::vector<const Stall*> selected_stalls(const Stalls& stalls, const Selection& selection);

} // namespace clrscope::profile
