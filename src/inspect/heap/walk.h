#pragma once

#include "heap/heap.h"
#include "runtime/facts.h"
#include "runtime/image.h"

namespace clrscope::inspect {

using namespace runtime;

// How much is read. Each includes those before it.
enum class Depth : uint8_t {
    Totals,  // by type; only fillers are kept one by one
    Objects, // their types and sizes
    Graph,
    Contents, // which strings are equal, and which large arrays are blank
};

// The objects of all regions as they were read, with references still as addresses.
struct Walk {
    struct StringHash {
        uint64_t low;
        uint32_t high;
        uint32_t object; // counted from the start of its piece
    };

    // What one thread has read.
    struct alignas(64) Lane {
        os::Column<uint32_t> tags;
        os::Column<uint32_t> words;
        os::Column<Address> references;
        os::Column<StringHash> strings;
        std::vector<heap::Amount> totals; // by type
    };

    struct Mark {
        size_t objects = 0;
        size_t references = 0;
        size_t strings = 0;
    };

    // It becomes a stretch. Its objects are counted from its start.
    struct Piece {
        Address start = 0;
        Address end = 0;
        uint32_t region = 0;
        size_t lane = 0;
        Mark from;
        Mark to;
        std::vector<heap::Damage> damage;
        std::vector<heap::BlankArray> blank_arrays;
    };

    std::vector<Lane> lanes;
    std::vector<Piece> pieces; // by address
    std::vector<heap::Type> types;
};

// Away from a safe point, an object that is being made counts as free room, and as no damage.
Walk walk_heap(const Image& image, const HeapLayout& layout, Depth depth);

// Each step moves its part from the walk into the heap, and needs those before it.
void number_objects(Walk& walk, heap::Heap& heap);
// The heap has its handles by now. `loaders` has the loader object of each collectible type.
void link_objects(Walk& walk, const std::vector<heap::ObjectId>& loaders, heap::Heap& heap);
void find_duplicate_strings(Walk& walk, heap::Heap& heap);

// Room that a thread has taken for new objects, and that may still hold what died there before. No
// list of the runtime has it yet, so it is found in the registers and stacks of running threads.
// These can hold old values too: it explains damage, and is no reason to pass over an object.
std::vector<Range> find_uncleared_room(const Image& image, const HeapLayout& layout);

} // namespace clrscope::inspect
