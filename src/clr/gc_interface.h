#pragma once

// What a standalone collector and the runtime hand to each other.

#include "base/memory.h"

#include <array>

namespace clrscope::clr::gc {

// A thread allocates by moving `next` towards `limit`, and calls the collector when that fails.
struct AllocationContext {
    Address next;
    Address limit;
    uint64_t bytes; // handed to it so far
    uint64_t large_bytes;
    std::array<Address, 2> own; // the collector's
    int32_t count;
};

// IGCHeap::Alloc, and the fewest methods that this interface has.
constexpr size_t kAllocateSlot = 53;
constexpr size_t kFewestHeapMethods = 80;

// What lies between objects: an array of bytes of a type of its own. A context always has room for
// one of the smallest size after its limit.
struct FreeObject {
    static constexpr uint64_t kSmallest = 24;
    // The start of its method table: items of one byte, and the size without any.
    static constexpr uint64_t kTypeMask = 0xFFFF'FFFF'8000'FFFF;
    static constexpr uint64_t kType = (kSmallest << 32U) | 0x8000'0001;
    // One of this size and more could be on a free list, and says in `previous` that it is not.
    static constexpr uint64_t kListable = 48;
    static constexpr Address kNotListed = 1;

    Address type;
    uint64_t length;
    Address next;
    Address previous;
};

constexpr uint32_t kFinalizable = 1;
constexpr uint32_t kHasReferences = 2;
constexpr uint32_t kNeedsNoZeros = 16;
constexpr uint32_t kLarge = 32;
constexpr uint32_t kPinned = 64;

// The runtime flags objects of this size and more as large.
constexpr size_t kLargeSize = 85'000;

constexpr uint32_t kInteriorRoot = 1;
constexpr uint32_t kPinnedRoot = 2;

struct ScanContext {
    Address thread = 0;
    int32_t heap_number = 0;
    int32_t heap_count = 1;
    Address stack_limit = 0;
    bool finds_what_is_alive = true; // or else it updates references
    bool is_concurrent = false;
    std::array<Address, 5> of_the_runtime{};
    const void* own = nullptr;
};
static_assert(offsetof(ScanContext, finds_what_is_alive) == 24);

enum class HandleKind : uint8_t {
    WeakShort = 0,
    WeakLong = 1,
    Strong = 2,
    Pinned = 3,
    Counted = 5, // strong while native code holds a COM reference
    Dependent = 6,
    Sized = 8,         // .NET 8: strong, and its extra word is a size
    WeakInterior = 10, // its extra word is the address of a pointer into the object
};

struct BarrierSetting {
    static constexpr int32_t kInitialize = 2;

    int32_t operation = kInitialize;
    bool is_suspended = true;
    bool checks_upper_bound = false;
    // Both are indexed by the whole address, shifted.
    Address cards = 0;
    Address bundles = 0;
    Address heap_start = 0;
    Address heap_end = 0;
    // A store dirties a card only if the stored reference is in between.
    Address young_start = UINT64_MAX;
    Address young_end = UINT64_MAX;
    std::array<Address, 3> for_regions{};
};
constexpr unsigned kCardShift = 11;
constexpr unsigned kBundleShift = 21;

struct FrozenSegment {
    Address start;
    size_t first_object, used, committed, reserved;
};

// GC.RegisterNoGCRegionCallback's, which the finalizer thread runs or frees.
struct NoGcCallback {
    NoGcCallback* next;
    void (*run)(NoGcCallback*);
    bool is_scheduled;
    bool is_abandoned;
};

// For the GCSettingsRundown event.
struct TracedSettings {
    size_t heap_limit;
    size_t large_size;
    std::array<size_t, 3> other_sizes{};
    uint32_t high_load_percent = 0;
    std::array<bool, 5> flags{};
};

struct VersionInfo {
    uint32_t major, minor, build;
    const char* name;
};

// Slots of IGCToCLR.
enum class Call : uint8_t {
    Suspend = 0,
    Restart = 1,
    ScanRoots = 2,
    StartWork = 3,
    BeforeScan = 4,
    AfterScan = 5,
    Done = 6,
    IsCountedAlive = 7,
    ScanSyncBlocks = 8,
    GrantPromotions = 10,
    SyncBlockCount = 11,
    LeaveCooperativeMode = 13,
    EnterCooperativeMode = 14,
    ForEachContext = 17,
    LoaderOf = 18,
    DescribeHeap = 22, // to a profiler or a trace, which walks it
    SetBarrier = 27,
    WakeFinalizer = 28,
    FinalizeEagerly = 30,
    NumberSetting = 33,
    EventSink = 40,
};

// Slots of IGCToCLREventSink.
enum class Event : uint8_t { Start = 1, End = 2, HeapStats = 4 };

// The major version of IGCHeap.
constexpr uint32_t kHeapVersion = 5;

// In the four bytes before an object.
constexpr uint32_t kFinalizerSuppressed = 0x40000000;
constexpr uint32_t kHeaderKind = 0x0C000000;
constexpr uint32_t kHasSyncBlock = 0x08000000;

constexpr size_t kHandleOfThunk = 16;

} // namespace clrscope::clr::gc
