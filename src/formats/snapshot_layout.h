#pragma once

// The layout of a heap snapshot, which docs/snapshot-format.md describes. It is a released format:
// add chunk kinds and record kinds, and fields at the end of a record.

#include "formats/field_coding.h"
#include "heap/heap.h"

namespace clrscope::formats::snapshot {

// The line ends and the high byte show a transfer in text mode.
constexpr std::string_view kMagic{"\x89"
                                  "CLRSHEAP\r\n\x1A\n\0",
                                  14};
// Changes only when an older reader could not follow.
constexpr uint16_t kVersion = 1;
constexpr size_t kFileHeaderSize = kMagic.size() + sizeof kVersion;
constexpr uint32_t kLargestChunk = 256U << 20U;

enum class ChunkKind : uint32_t { Values = 1, Facts = 2, Objects = 3, Edges = 4, End = 5 };

// A Zstandard frame with a checksum follows.
struct ChunkHeader {
    uint32_t checksum; // CRC-32 of the rest of the header
    ChunkKind kind;
    uint32_t stored_size;
    uint32_t plain_size;
    uint64_t first; // address, object or edge
    uint64_t count; // of bytes, objects or edges
};
static_assert(sizeof(ChunkHeader) == 32);

// A Facts chunk is a run of records: a kind, a size and fields.
enum class RecordKind : uint8_t {
    Origin = 1,
    Type = 2,
    Region = 3,
    Stretch = 4,
    Root = 5,
    Handle = 6,
    NamedEdge = 7,
    Text = 8,
    FinalizerFrame = 9,
    Twin = 10,
    BlankArray = 11,
    Damage = 12,
    Gap = 13,
    KeptNumber = 14,
    UnloadingContext = 15,
    Enumeration = 16,
    Name = 17,
    Statics = 18,
    NativeMemory = 19,
};

// Calls `visit(kind, list)` for each list of which every item is a record.
template <Is<heap::Heap> Heap, class Visit> void for_each_list(Heap& heap, const Visit& visit) {
    visit(RecordKind::Type, heap.types);
    visit(RecordKind::Region, heap.regions);
    visit(RecordKind::Stretch, heap.stretches);
    visit(RecordKind::Root, heap.roots);
    visit(RecordKind::Handle, heap.handles);
    visit(RecordKind::NamedEdge, heap.named_edges);
    visit(RecordKind::Text, heap.texts);
    visit(RecordKind::FinalizerFrame, heap.finalizer_stack);
    visit(RecordKind::Twin, heap.twins);
    visit(RecordKind::BlankArray, heap.blank_arrays);
    visit(RecordKind::Damage, heap.damage);
    visit(RecordKind::Gap, heap.gaps);
    visit(RecordKind::KeptNumber, heap.kept_numbers);
    visit(RecordKind::UnloadingContext, heap.unloading_contexts);
    visit(RecordKind::Enumeration, heap.enumerations);
    visit(RecordKind::Name, heap.names);
    visit(RecordKind::Statics, heap.statics);
    visit(RecordKind::NativeMemory, heap.native);
}

// Goes through a run of edges with the object that each is most likely near to: the last target of
// its source, or else that source. `code(edge, near)` returns the edge's target.
template <class Code>
void for_each_edge(const heap::Heap& heap, uint64_t first, uint64_t count, const Code& code) {
    auto source = static_cast<heap::ObjectId>(std::ranges::upper_bound(heap.first_edges, first) -
                                              heap.first_edges.begin() - 1);
    heap::ObjectId near = source;
    for (uint64_t edge = first; edge < first + count; ++edge) {
        while (edge >= heap.first_edges[source + 1]) {
            near = ++source;
        }
        const heap::ObjectId target = code(edge, near);
        near = target == heap::kNoObject ? near : target;
    }
}

} // namespace clrscope::formats::snapshot

namespace clrscope::formats {

// The fields of each record in their order, for the writer and the reader alike.
void fields_of(Is<heap::Origin> auto& it, const auto& visit) {
    visit(it.source, it.pid, it.program, it.runtime, it.time, it.pause, it.has_server_gc,
          it.has_regions, it.during_collection);
}
void fields_of(Is<heap::Field> auto& it, const auto& visit) {
    visit(it.name, it.offset, it.kind);
}
void fields_of(Is<symbols::Spellings> auto& it, const auto& visit) {
    visit(it.usual, it.qualified, it.assembly);
}
void fields_of(Is<heap::StructField> auto& it, const auto& visit) {
    visit(it.name, it.type, it.enumeration, it.length);
}
// The first release wrote none of the optional ones.
void fields_of(Is<heap::Type> auto& it, const auto& visit) {
    visit(it.name, it.method_table, it.shape, it.base_size, it.item_size, it.is_collectible,
          it.slots, it.fields, Optional{}, it.spellings, it.bases, it.structs);
}
void fields_of(Is<heap::Region> auto& it, const auto& visit) {
    visit(it.start, it.end, it.committed, it.generation, it.gc_heap);
}
void fields_of(Is<heap::Stretch> auto& it, const auto& visit) {
    visit(it.start, it.first, it.region);
}
void fields_of(Is<heap::Root> auto& it, const auto& visit) {
    visit(it.object, it.kind, it.is_pinned, it.is_interior, it.thread, it.name);
}
void fields_of(Is<heap::Handle> auto& it, const auto& visit) {
    visit(it.address, it.kind, it.object, it.dependent);
}
void fields_of(Is<heap::NamedEdge> auto& it, const auto& visit) {
    visit(it.edge, it.name);
}
void fields_of(Is<heap::Twin> auto& it, const auto& visit) {
    visit(it.string, it.first);
}
void fields_of(Is<heap::BlankArray> auto& it, const auto& visit) {
    visit(it.array, it.zero_bytes);
}
void fields_of(Is<heap::Damage> auto& it, const auto& visit) {
    visit(it.kind, it.object, it.edge, it.value);
}
void fields_of(Is<heap::Gap> auto& it, const auto& visit) {
    visit(it.kind, it.message);
}
void fields_of(Is<heap::KeptNumber> auto& it, const auto& visit) {
    visit(it.address, it.bits);
}
void fields_of(Is<heap::UnloadingContext> auto& it, const auto& visit) {
    visit(it.context, it.loader);
}
void fields_of(Is<heap::NativeOwner> auto& it, const auto& visit) {
    visit(it.type, it.field, it.blocks, it.bytes, it.dead_bytes, it.example);
}
void fields_of(Is<heap::NativeBlocks> auto& it, const auto& visit) {
    visit(it.size, it.count, it.bytes);
}
void fields_of(Is<heap::NativeMemory> auto& it, const auto& visit) {
    visit(it.used_bytes, it.owners, it.unowned, it.unowned_bytes);
}
void fields_of(Is<heap::Enumerator> auto& it, const auto& visit) {
    visit(it.bits, it.name);
}
void fields_of(Is<heap::Enumeration> auto& it, const auto& visit) {
    visit(it.method_table, it.is_flags, it.members);
}
void fields_of(Is<heap::NamedAddress> auto& it, const auto& visit) {
    visit(it.address, it.name);
}
void fields_of(Is<heap::StaticField> auto& it, const auto& visit) {
    visit(it.name, it.kind, it.bits, it.enumeration, it.is_struct);
}
void fields_of(Is<heap::Statics> auto& it, const auto& visit) {
    visit(it.type, it.thread, it.awaits_initializer, it.fields);
}

} // namespace clrscope::formats
