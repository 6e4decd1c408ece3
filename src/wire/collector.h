#pragma once

// What `gc-run` and its collector say to each other. Both always come from one build.

#include "base/clock.h"
#include "base/memory.h"

#include <array>
#include <atomic>

namespace clrscope::wire::gc {

constexpr const char* kLibrary = "libclrscope_gc.so";
constexpr const char* kSocketVariable = "CLRSCOPE_GC_SOCKET";
// These hold decimal numbers. Zero is the default of each.
constexpr const char* kModeVariable = "CLRSCOPE_GC_MODE";
constexpr const char* kIntervalVariable = "CLRSCOPE_GC_INTERVAL";
constexpr const char* kNoTimerVariable = "CLRSCOPE_GC_NO_TIMER";
constexpr const char* kVerifyVariable = "CLRSCOPE_GC_VERIFY";
constexpr const char* kHeapLimitVariable = "CLRSCOPE_GC_HEAP_LIMIT";
constexpr const char* kContainerVariable = "CLRSCOPE_GC_CONTAINER_MEMORY";

enum class Mode : uint8_t { Collect, Check, None };

// A page that both map, so that it outlives a process that is killed.
struct Counts {
    std::atomic<uint64_t> runtime; // its major version, once it has taken the collector
    std::atomic<uint64_t> collections;
    std::atomic<uint64_t> full_collections;
    std::atomic<Nanos> paused;
    std::atomic<Nanos> longest_pause;
    std::atomic<uint64_t> allocated;
    std::atomic<uint64_t> largest_heap;
    std::atomic<uint64_t> refused_allocations;
    std::atomic<uint64_t> heap_limit;
    // Of check mode.
    std::atomic<uint64_t> unprotected_bytes;
    std::atomic<uint64_t> laps; // through its addresses
};

enum class News : uint8_t {
    Started, // the descriptor of the counts comes along
    UnknownRuntime,
    NoAddresses,
    // With these the process waits until the socket is closed, and then dies.
    StalePointer,
    StaleWrite, // found afterwards, in a page that a pinned object keeps open
    DeadDelegate,
    Overrun,
    DamagedHeader,
    BadReference,
    Crash,
};

// An object, where it is or was.
struct Sighting {
    Address address = 0; // zero if it is not known
    uint64_t size = 0;
    Address type = 0;
    uint64_t collections_ago = 0;
};

struct Finalized {
    Address type = 0; // zero for none
    uint64_t count = 0;
    Nanos last = 0;
};
using RecentlyFinalized = std::array<Finalized, 12>; // the newest first

// Each has a connection of its own.
struct Message {
    News news = News::Started;
    bool is_write = false;
    uint32_t thread = 0;
    Nanos time = 0;
    // That was accessed, overwritten, or holds the bad reference.
    Address address = 0;
    // The bytes overwritten, the bad reference, the signal, or the interface's version.
    uint64_t value = 0;
    Sighting object{};
    RecentlyFinalized finalized{};
};

} // namespace clrscope::wire::gc
