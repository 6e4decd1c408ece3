#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace clrscope::profile {

constexpr std::string_view kCpuMetric = "cpu";
constexpr std::string_view kWallMetric = "wall";
constexpr std::string_view kAllocMetric = "alloc";
constexpr std::string_view kLiveMetric = "live";
constexpr std::string_view kNativeMetric = "nativemem";
constexpr std::string_view kGcMetric = "gc";
constexpr std::string_view kJitMetric = "jit";
constexpr std::string_view kLocksMetric = "locks";
constexpr std::string_view kExceptionsMetric = "exceptions";
constexpr std::string_view kStallsMetric = "stalls";
constexpr std::string_view kCallsMetric = "calls";
constexpr std::string_view kCallTimeMetric = "calltime";
constexpr std::string_view kAwaitsMetric = "awaits";
constexpr std::string_view kIoMetric = "io";

enum class Unit : uint8_t { Nanoseconds, Bytes, Count };
constexpr std::array<std::string_view, 3> kUnitNames{"nanoseconds", "bytes", "count"};

// How the amounts come about, which decides how their error is worked out and told.
enum class Measure : uint8_t {
    SampledTime,
    SampledBytes,
    Timed,   // each item is
    Counted, // likewise
};

// A table of a report, with its fields in the JSON and its part of the page.
enum class Section : uint8_t {
    None,
    Stacks, // the top functions, the hot path and the threads
    TopSelf,
    TopOfUser,
    HotPath,
    Threads,
    Sites,
    Types,
    Sizes,
    LiveTimeline,
    Lifetimes,
    Resident,
    Pauses,
    Collections,
    GcSettings,
    Compilations,
    WaitSites,
    ThreadPool,
    ThrowSites,
    Responsiveness,
    Stalls,
    Calls,
    Latencies,
    Awaits,
    Operations,
};
// They end at the first None.
using Sections = std::array<Section, 6>;

// All that reports, exports, the store and the page know about a metric.
struct Metric {
    std::string_view name;
    Unit unit = Unit::Nanoseconds;
    Measure measure = Measure::Timed;
    std::string_view flag = {}; // that records it
    std::string_view title = {};
    std::string_view phrase = "in all"; // after an amount
    std::string_view item = "sample";   // what is timed or counted
    std::string_view if_empty = "Nothing is in this selection.";
    std::string_view explanation = {}; // of how to read it
    Sections report = {Section::Stacks};
    Sections summary = {Section::TopSelf};
    bool has_contexts = false; // its stacks can have awaiters and a request
    bool has_blocked_time = false;
    bool holds_no_thread = false;     // so that its samples of one thread overlap
    bool is_timed_from_start = false; // else a sample's time is its end
    bool is_of_threads = true;        // so that their number is worth telling
    bool is_in_clickhouse = false;

    bool has(Section section) const { return std::ranges::count(report, section) != 0; }
};

// Of several that were recorded together, the first is the default.
std::span<const Metric> all_metrics();
// Null if there is none of this name.
const Metric* find_metric(std::string_view name);

std::string format_amount(Unit unit, uint64_t amount);

} // namespace clrscope::profile
