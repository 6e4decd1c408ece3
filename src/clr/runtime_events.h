#pragma once

// The events of the runtime's own EventPipe provider that are in use.

#include <array>
#include <cstdint>
#include <string_view>

namespace clrscope::clr {

constexpr std::string_view kRuntimeProvider = "Microsoft-Windows-DotNETRuntime";
constexpr std::string_view kRundownProvider = "Microsoft-Windows-DotNETRuntimeRundown";
constexpr std::string_view kPrivateProvider = "Microsoft-Windows-DotNETRuntimePrivate";
constexpr std::string_view kSamplerProvider = "Microsoft-DotNETCore-SampleProfiler";

constexpr uint64_t kGcKeyword = 0x1;
constexpr uint64_t kJitKeyword = 0x10;
constexpr uint64_t kContentionKeyword = 0x4000;
constexpr uint64_t kWaitHandleKeyword = 0x400'0000'0000;
constexpr uint64_t kAllocationSamplingKeyword = 0x800'0000'0000;
constexpr uint32_t kInformational = 4;
constexpr uint32_t kVerbose = 5;
constexpr size_t kLongestProviderArguments = 2047;

// Where the runtime samples allocated bytes at random.
constexpr uint64_t kMeanBytesPerSample = 102'400;

// Of a GC's reason: a thread has found no room for an object.
constexpr bool is_for_large_allocation(uint32_t reason) {
    return reason == 4 || reason == 6;
}
constexpr bool is_for_allocation(uint32_t reason) {
    return reason == 0 || is_for_large_allocation(reason);
}

// From the flags in the event for a method's load.
constexpr std::string_view tier_name(uint64_t flags) {
    constexpr std::array<std::string_view, 8> kTiers{
        "unknown tier", "unoptimised", "optimised",           "tier 0",
        "tier 1",       "tier 1 OSR",  "tier 0 instrumented", "tier 1 instrumented"};
    return kTiers[(flags >> 7U) % kTiers.size()];
}

enum class EventId : uint32_t {
    GcStart = 1,
    GcEnd = 2,
    RestartEnd = 3,
    HeapStats = 4,
    RestartBegin = 7,
    SuspendEnd = 8,
    SuspendBegin = 9,
    AllocationTick = 10,
    GcTriggered = 35,
    ExceptionThrown = 80,
    ContentionStart = 81,
    ContentionStop = 91,
    MethodLoad = 141,
    MethodLoadVerbose = 143,
    PerHeapHistory = 204,
    GlobalHeapHistory = 205,
    CatchStart = 250,
    WaitStart = 301,
    WaitStop = 302,
    AllocationSampled = 303,
};

} // namespace clrscope::clr
