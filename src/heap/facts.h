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
