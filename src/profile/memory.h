#pragma once

// The part of the model that is about memory. Times count from the start of the recording.

#include "base/clock.h"
#include "base/memory.h"
#include "clr/recorded_kinds.h"
#include "profile/ids.h"

#include <string>
#include <vector>

namespace clrscope::profile {

using clr::Heap;

constexpr Nanos kNever = UINT64_MAX;

// 0, 1 and 2, and then the heaps that are collected with 2, and the one that never is.
constexpr std::array<std::string_view, 6> kGenerationNames{"gen0",  "gen1",   "gen2",
                                                           "large", "pinned", "frozen"};
constexpr uint8_t kOldestGeneration = 2;
constexpr uint8_t kLargeGeneration = 3;
constexpr uint8_t kPinnedGeneration = 4;
constexpr uint8_t kFrozenGeneration = 5;

// Objects of one type, or one native block. The stack of objects ends in their type.
struct Allocation {
    Nanos time = 0;
    ThreadId thread{};
    StackId stack = StackId::Empty;
    uint32_t count = 1; // how many were seen
    Heap heap = Heap::Small;
    bool boxed = false;
    bool counted = false;  // towards what was allocated
    bool followed = false; // until it is gone
    uint64_t size = 0;     // of those that were seen, together
    uint64_t bytes = 0;    // of all that they stand for

    // What became of one that is followed.
    Nanos survived = kNever; // its first collection
    Nanos end = kNever;
    uint8_t generation = 0; // the last that it was in

    bool is_native() const { return heap >= Heap::Malloc; }
    // Until a collection has looked at an object, nobody knows whether it is garbage.
    Nanos known_alive_from() const { return is_native() ? time : survived; }
    bool is_live_at(Nanos when) const {
        return followed && known_alive_from() <= when && known_alive_from() != kNever &&
               (end == kNever || when < end);
    }

    bool operator==(const Allocation&) const = default;
};

// The bytes that an allocation of `size` stands for, given how it was picked. Its mean over all
// that could have been picked is the truth, except for a tick.
uint64_t estimated_bytes(clr::Weighing weighing, uint64_t size, uint64_t amount);

// A step in the life of a followed allocation.
struct Fate {
    Nanos time = 0;
    AllocationId allocation{};
    bool ended = false;
    uint8_t generation = 0;

    void apply_to(Allocation& row) const {
        (ended ? row.end : row.survived) = std::min(ended ? row.end : row.survived, time);
        row.generation = generation;
    }
};

struct Region {
    Address start = 0;
    uint64_t size = 0;
    uint64_t reserved = 0; // zero for one that is gone
    uint8_t generation = 0;

    bool operator==(const Region&) const = default;
};

// Of all heaps together. Sizes are of objects, without the free space between them.
struct GenerationSizes {
    uint64_t before = 0;
    uint64_t after = 0;
    uint64_t free = 0;     // afterwards
    uint64_t survived = 0; // out of this generation
    uint64_t pinned = 0;   // the part of that which could not be moved

    bool operator==(const GenerationSizes&) const = default;
};

// The program asked for a collection with this reason.
bool is_induced(uint32_t reason);

enum class CollectionKind : uint8_t { Blocking = 0, Background = 1, Foreground = 2 };

struct Collection {
    Nanos time = 0;
    ThreadId thread{};              // that set it off
    StackId stack = StackId::Empty; // likewise
    uint32_t number = 0;
    uint8_t generation = 0;
    uint32_t reason = 0; // the runtime's number
    CollectionKind kind = CollectionKind::Blocking;
    bool compacted = false;
    Nanos duration = 0;
    std::vector<Nanos> pauses;          // a background collection has two
    std::vector<GenerationSizes> sizes; // by generation
    bool includes_free = false;         // in the sizes, as the runtime did not tell it apart
    uint64_t pinned_objects = 0;
    uint32_t heaps = 0;
    // Those that differ from the process's collection before it.
    std::vector<Region> changed_regions;

    Nanos pause() const;
    uint64_t sum(uint64_t GenerationSizes::* field) const;

    bool is_for_large_objects() const;
    std::string_view reason_name() const;
    std::string_view kind_name() const;

    bool operator==(const Collection&) const = default;
};

// Stored by position: add at the end.
enum class ResidentPart : uint8_t {
    ManagedUsed,
    ManagedFree,
    ManagedUndivided, // in place of those two, until a collection has been seen
    Code,
    Stacks,
    MallocUsed,
    MallocFree,
    Files,
    Agent,
    Other,
};
constexpr size_t kResidentParts = 10;

// One account of a process's resident memory.
struct Resident {
    Nanos time = 0;
    ProcessId process{};
    std::vector<uint64_t> parts; // by ResidentPart; they add up to the whole
    uint64_t swapped = 0;
    // Of the control group with the least room left. Zero without a limit.
    uint64_t limit = 0;
    uint64_t charged = 0; // without the file pages that the kernel drops first

    uint64_t total() const;
    uint64_t part(ResidentPart which) const;

    bool operator==(const Resident&) const = default;
};

struct Setting {
    std::string name;
    std::string value;
    std::string source;

    bool operator==(const Setting&) const = default;
};

enum class AllocationMethod : uint8_t { None = 0, Random = 1, Ticks = 2, Exact = 3 };

// How one process's memory was recorded, and what was missed.
struct Tracking {
    AllocationMethod method = AllocationMethod::None;
    uint64_t lost_objects = 0;
    uint64_t lost_object_bytes = 0;
    uint64_t lost_blocks = 0;
    uint64_t lost_block_bytes = 0;
    uint64_t lost_events = 0;
    uint64_t unfollowed_bytes = 0;
    std::vector<Setting> gc_settings;
    // The largest mean distance between samples of objects, if it was ever more than the usual.
    uint64_t widest_distance = 0;

    bool operator==(const Tracking&) const = default;
};

} // namespace clrscope::profile
