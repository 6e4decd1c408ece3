#pragma once

// What a heap holds beside its objects. The numbers of the enumerations are stored in snapshots.

#include "base/clock.h"
#include "base/memory.h"

#include <array>
#include <string>
#include <vector>

namespace clrscope::heap {

// Objects are numbered in the order of their addresses.
using ObjectId = uint32_t;
constexpr ObjectId kNoObject = UINT32_MAX;
// A place that can hold a reference, numbered through the whole heap.
using EdgeId = uint32_t;

enum class Generation : uint8_t { Zero, One, Two, Large, Pinned, Frozen };
constexpr size_t kGenerations = 6;
inline std::string_view name_of(Generation generation) {
    constexpr std::array<std::string_view, kGenerations> kNames{"gen0", "gen1", "gen2",
                                                                "loh",  "poh",  "frozen"};
    return kNames.at(static_cast<size_t>(generation));
}

struct Region {
    Address start = 0;
    Address end = 0; // of its objects
    Address committed = 0;
    Generation generation = Generation::Zero;
    uint32_t gc_heap = 0;
};

inline uint64_t size_of(const std::vector<Region>& regions) {
    uint64_t size = 0;
    for (const Region& region : regions) {
        size += region.end - region.start;
    }
    return size;
}

// In the order in which they explain best why an object is alive.
enum class RootKind : uint8_t {
    Static,
    ThreadStatic,
    Handle,
    Frozen,
    Stack,
    Register, // or a word in the newest frames of a thread that was caught running
    Finalizer,
};
inline std::string_view name_of(RootKind kind) {
    constexpr std::array<std::string_view, 7> kNames{
        "static", "thread-static", "handle", "frozen", "stack", "register", "finalizer-queue"};
    return kNames.at(static_cast<size_t>(kind));
}

// The others let go by themselves.
constexpr bool is_lasting(RootKind kind) {
    return kind < RootKind::Stack;
}

struct Root {
    ObjectId object = kNoObject;
    RootKind kind = RootKind::Static;
    bool is_pinned = false;
    bool is_interior = false;
    uint32_t thread = 0; // its OS id
    uint32_t name = 0;   // among the texts: the field, the method or the kind of handle
};

// The runtime's own numbers.
enum class HandleKind : uint8_t {
    WeakShort,
    WeakLong,
    Strong,
    Pinned,
    Variable,
    RefCounted,
    Dependent,
    AsyncPinned,
    SizedRef,
    WeakCom,
    WeakInterior,
    Other,
};
inline std::string_view name_of(HandleKind kind) {
    constexpr std::array<std::string_view, 12> kNames{
        "weak",      "weak-long",    "strong",    "pinned",   "variable",      "ref-counted",
        "dependent", "async-pinned", "sized-ref", "weak-com", "weak-interior", "other"};
    return kNames.at(static_cast<size_t>(kind));
}

struct Handle {
    Address address = 0;
    HandleKind kind = HandleKind::Other;
    ObjectId object = kNoObject;
    ObjectId dependent = kNoObject;
};

// The slot of a static field of a collectible type, which is no root.
struct NamedEdge {
    EdgeId edge = 0;
    uint32_t name = 0;
};

// A string with the same text as an earlier one.
struct Twin {
    ObjectId string = 0;
    ObjectId first = 0;
};

// A large array without references that is mostly zeros.
struct BlankArray {
    ObjectId array = 0;
    uint64_t zero_bytes = 0;
};

struct Enumerator {
    uint64_t bits = 0; // without a sign
    std::string name;
};

struct Enumeration {
    Address method_table = 0;
    bool is_flags = false;
    std::vector<Enumerator> members; // by their bits
};

// The code that a delegate calls, or the type that a System.Type stands for.
struct NamedAddress {
    Address address = 0;
    std::string name;
};

// A field of the class library that a finding needs, in a heap without values.
struct KeptNumber {
    Address address = 0;
    uint64_t bits = 0;
};

// An AssemblyLoadContext that is to unload. The runtime holds it for as long as its loader lives.
struct UnloadingContext {
    ObjectId context = kNoObject;
    ObjectId loader = kNoObject;
};

// Blocks from malloc that one field of one type points to.
struct NativeOwner {
    std::string type;
    std::string field;
    uint64_t blocks = 0;
    uint64_t bytes = 0;
    uint64_t dead_bytes = 0; // of owners that the next GC will finalize or drop
    Address example = 0;
};

// Blocks of one size that no managed object points to.
struct NativeBlocks {
    uint64_t size = 0;
    uint64_t count = 0;
    uint64_t bytes = 0;
};

// What glibc's malloc has handed out. Only resident bytes count.
struct NativeMemory {
    // Less than this beside a managed heap is not worth a finding.
    static constexpr uint64_t least_of_interest(uint64_t managed_bytes) {
        return managed_bytes > 100'000'000 ? managed_bytes : 100'000'000;
    }

    uint64_t used_bytes = 0;
    std::vector<NativeOwner> owners = {};   // the largest first
    std::vector<NativeBlocks> unowned = {}; // likewise, the first few
    uint64_t unowned_bytes = 0;
};

enum class DamageKind : uint8_t { MethodTable, Size, Reference, Missing };

struct Damage {
    DamageKind kind = DamageKind::MethodTable;
    ObjectId object = 0; // the one that refers, or else the filler in the place of the damage
    EdgeId edge = 0;
    uint64_t value = 0; // the word that makes no sense
};

enum class Source : uint8_t { Fork, Stop, Core, Gcdump };

struct Origin {
    Source source = Source::Core;
    uint32_t pid = 0;
    std::string program;
    std::string runtime;
    uint64_t time = 0; // seconds since 1970, or zero
    Nanos pause = 0;
    bool has_server_gc = false;
    bool has_regions = false;
    // Objects were being moved.
    bool during_collection = false;
};

// Something that could not be read, and what follows for the figures.
struct Gap {
    std::string kind;
    std::string message;
};

} // namespace clrscope::heap
