#pragma once

#include "heap/heap.h"
#include "inspect/image.h"
#include "inspect/runtime_facts.h"

namespace clrscope::inspect {

// What is read beyond the types and sizes of the objects. Each includes those before it.
enum class Depth : uint8_t {
    Objects,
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

} // namespace clrscope::inspect
