#pragma once

#include <array>
#include <cstdint>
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

enum class Unit : uint8_t { Nanoseconds, Bytes, Count };
constexpr std::array<std::string_view, 3> kUnitNames{"nanoseconds", "bytes", "count"};

struct Metric {
    std::string_view name;
    Unit unit = Unit::Nanoseconds;
    std::string_view flag;   // that records it
    std::string_view phrase; // after an amount
    std::string_view if_empty;
};

// Null if there is none of this name.
const Metric* find_metric(std::string_view name);

std::string format_amount(Unit unit, uint64_t amount);

} // namespace clrscope::profile
