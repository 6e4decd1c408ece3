#pragma once

#include "heap/heap.h"
#include "property.h"

namespace clrscope::test {

// Objects of a few types with any references and roots, in a few regions.
inline heap::Heap random_heap() {
    using namespace heap;
    Heap heap;
    const Field next{"Next", 8, FieldKind::Reference};
    heap.types.push_back({"Leaf", 0x100, Shape::Plain, 24, 0, false, {}, {}});
    heap.types.push_back({"Link", 0x200, Shape::Plain, 24, 0, false, {8}, {next}});
    heap.types.push_back({"Fork", 0x300, Shape::Plain, 40, 0, false, {8, 24}, {next}});
    heap.types.push_back({"Link[]", 0x400, Shape::Array, 24, 8, false, {0}, {}});
    heap.types.push_back({"System.String", 0x500, Shape::String, 22, 2, false, {}, {}});
    heap.types.push_back({"Link", 0x600, Shape::Plain, 24, 0, true, {8}, {next}});
    const auto count = pick<ObjectId>(1, 40);
    heap.tags = os::Column<uint32_t>(count);
    heap.positions = os::Column<uint32_t>(count + 1);
    heap.first_edges = os::Column<EdgeId>(count + 1);
    for (ObjectId object = 0; object < count; ++object) {
        const auto id = pick<TypeId>(object == 0 ? kFirstRealType : 0, heap.types.size() - 1);
        const Type& type = heap.types[id];
        const uint64_t size =
            id < kFirstRealType ? 32 : type.base_size + type.item_size * pick(0, 6);
        const uint64_t words = (size + kWord - 1) / kWord;
        heap.tags[object] = make_tag(id, words * kWord - size);
        heap.positions[object + 1] = heap.positions[object] + static_cast<uint32_t>(words);
        heap.first_edges[object + 1] = heap.first_edges[object] +
                                       static_cast<EdgeId>(heap.slot_count(object)) +
                                       (type.is_collectible ? 1 : 0);
        if (object == 0 || pick(0, 9) == 9) {
            const Address start = 0x10000 * (heap.regions.size() + 1);
            heap.stretches.push_back({start, object, static_cast<uint32_t>(heap.regions.size())});
            heap.regions.push_back({start, start, start + 0x8000, pick<Generation>(0, 5), 0});
        }
        heap.regions.back().end += words * kWord;
    }
    const auto any_object = [&] {
        const auto object = pick<ObjectId>(0, count - 1);
        return heap.is_filler(object) ? 0 : object;
    };
    for (EdgeId edge = 0; edge < heap.first_edges[count]; ++edge) {
        heap.targets.push(pick(0, 7) == 0 ? kNoObject : any_object());
    }
    for (size_t left = pick(0, 3); left > 0; --left) {
        heap.roots.push_back({any_object(), pick<RootKind>(0, 6)});
    }
    std::ranges::stable_sort(heap.roots, {}, &Root::kind);
    return heap;
}

} // namespace clrscope::test
