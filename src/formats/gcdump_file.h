#pragma once

// What a .gcdump file holds, in its own terms. Roots are a tree of nodes without size.

#include "formats/input.h"

namespace clrscope::formats::gcdump {

constexpr std::string_view kMagic{"\x14\0\0\0!FastSerialization.1", 24};
constexpr std::string_view kFileType = "GCHeapDump";
constexpr std::string_view kGraphType = "Graphs.MemoryGraph";
// .NET counts time in steps of 100 ns from the year 1.
constexpr uint64_t kTicksPerSecond = 10'000'000;
constexpr uint64_t kSecondsBefore1970 = 62'135'596'800;

enum Tag : uint8_t {
    Null = 1,
    Reference = 2,
    Begin = 4,
    BeginPrivate = 5,
    End = 6,
    Byte = 8,
    Region = 12,
    String = 13,
};

struct Type {
    std::string name;
    uint32_t size = 0; // of the nodes that give none
};

struct Node {
    uint32_t type = 0;
    uint32_t size = 0;
    uint32_t child_count = 0;
    ByteReader children{{}};
};

struct File {
    std::string path;
    uint32_t root = 0;
    std::vector<Type> types;
    std::vector<uint32_t> offsets; // of each node in `nodes`
    std::vector<uint8_t> nodes;
    std::vector<Address> addresses;
    float count_multiplier = 1; // above one if it holds a sample of the heap
    uint64_t time = 0;          // seconds since 1970, or zero
    std::string program;
    uint32_t pid = 0;

    // Both fail on a damaged file.
    Node node(uint32_t index) const;
    uint32_t next_child(uint32_t index, Node& node) const;
    [[noreturn]] void reject() const;
};

File parse(Input& input);

} // namespace clrscope::formats::gcdump
