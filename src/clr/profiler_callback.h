#pragma once

// What the runtime calls in a profiler: ICorProfilerCallback, versions 1 to 11.

#include "base/memory.h"
#include "clr/com.h"

namespace clrscope::clr {

inline constexpr std::array<Guid, 12> kCallbackInterfaces{
    kIUnknown,
    guid(0x176FBED1, 0xA55C, 0x4796, 0x98CA'A9DA0EF883E7),
    guid(0x8A8CC829, 0xCCF2, 0x49FE, 0xBBAE'0F022228071A),
    guid(0x4FD2ED52, 0x7731, 0x4B8D, 0x9469'03D2CC3086C5),
    guid(0x7B63B2E3, 0x107D, 0x4D48, 0xB2F6'F61E229470D2),
    guid(0x8DFBA405, 0x8C9F, 0x45F8, 0xBFFA'83B14CEF78B5),
    guid(0xFC13DF4B, 0x4448, 0x4F4F, 0x950C'BA8D19D00C36),
    guid(0xF76A2DBA, 0x1D52, 0x4539, 0x866C'2AA518F9EFC3),
    guid(0x5BED9B15, 0xC079, 0x4D47, 0xBFE2'215A140C07E0),
    guid(0x27583EC3, 0xC8F5, 0x482F, 0x8052'194B8CE4705A),
    guid(0xCEC5B60E, 0xC69C, 0x495F, 0x87F6'84D28EE16FFB),
    guid(0x42350846, 0xAAED, 0x47F7, 0xB128'FD0C98881CDE),
};

// Slots of the virtual table.
namespace callback {
constexpr size_t kQueryInterface = 0;
constexpr size_t kInitialize = 3;
constexpr size_t kShutdown = 4;
constexpr size_t kAssemblyUnloadStarted = 11;
constexpr size_t kAssemblyUnloadFinished = 12;
constexpr size_t kModuleLoadFinished = 14;
constexpr size_t kModuleUnloadStarted = 15;
constexpr size_t kClassLoadFinished = 19;
constexpr size_t kJitCompilationStarted = 23;
constexpr size_t kJitCompilationFinished = 24;
constexpr size_t kThreadCreated = 29;
constexpr size_t kThreadDestroyed = 30;
constexpr size_t kThreadAssignedToOsThread = 31;
constexpr size_t kRuntimeSuspendStarted = 42;
constexpr size_t kRuntimeSuspendFinished = 43;
constexpr size_t kRuntimeSuspendAborted = 44;
constexpr size_t kRuntimeResumeStarted = 45;
constexpr size_t kRuntimeResumeFinished = 46;
constexpr size_t kObjectAllocated = 50;
constexpr size_t kExceptionThrown = 54;
constexpr size_t kExceptionCatcherEnter = 66;
constexpr size_t kThreadNameChanged = 72;
constexpr size_t kGarbageCollectionStarted = 73;
constexpr size_t kGarbageCollectionFinished = 75;
constexpr size_t kInitializeForAttach = 80;
constexpr size_t kProfilerAttachComplete = 81;
constexpr size_t kRejitCompilationStarted = 83;
constexpr size_t kGetRejitParameters = 84;
constexpr size_t kRejitCompilationFinished = 85;
constexpr size_t kRejitError = 86;
constexpr size_t kDynamicMethodJitCompilationStarted = 92;
constexpr size_t kDynamicMethodJitCompilationFinished = 93;
constexpr size_t kDynamicMethodUnloaded = 94;
constexpr size_t kEventPipeEventDelivered = 95;
constexpr size_t kLoadAsNotificationOnly = 97;
constexpr size_t kSlotCount = 98;
} // namespace callback

// The low and the high event mask, as one number.
using EventMask = uint64_t;
constexpr EventMask kMonitorClassLoads = 0x2;
constexpr EventMask kMonitorModuleLoads = 0x4;
constexpr EventMask kMonitorAssemblyLoads = 0x8;
constexpr EventMask kMonitorJitCompilation = 0x20;
constexpr EventMask kMonitorExceptions = 0x40;
constexpr EventMask kMonitorObjectAllocated = 0x100;
constexpr EventMask kMonitorThreads = 0x200;
constexpr EventMask kMonitorSuspends = 0x10000;
// For the main profiler alone.
constexpr EventMask kEnableRejit = 0x40000;
// Only as the process starts, and then for good.
constexpr EventMask kEnableObjectAllocated = 0x800000;
constexpr EventMask kMonitorDynamicMethodUnloads = 0x4ULL << 32U;
constexpr EventMask kBasicGc = 0x10ULL << 32U;
constexpr EventMask kMonitorEventPipe = 0x80ULL << 32U;

// Of the reason that comes with RuntimeSuspendStarted.
constexpr bool is_for_collection(uint64_t reason) {
    constexpr uint32_t kSuspendForGc = 1;
    constexpr uint32_t kSuspendForGcPreparation = 7;
    return static_cast<uint32_t>(reason) == kSuspendForGc ||
           static_cast<uint32_t>(reason) == kSuspendForGcPreparation;
}

// The generations after 0, 1 and 2.
constexpr uint8_t kLargeGeneration = 3;
constexpr uint8_t kPinnedGeneration = 4;

// From the array of flags that comes with GarbageCollectionStarted.
inline size_t collected_generation(Address flags) {
    const auto* collected = pointer_to<const int32_t>(flags);
    return collected[2] != 0 ? 2 : static_cast<size_t>(collected[1] != 0);
}

} // namespace clrscope::clr
