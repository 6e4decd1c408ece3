#pragma once

#include "heap/facts.h"
#include "heap/types.h"
#include "os/column.h"

#include <memory>
#include <optional>

namespace clrscope::heap {

constexpr uint64_t kWord = 8;
constexpr uint64_t kSmallestObject = 24;
constexpr uint64_t kMostObjects = UINT32_MAX - 1;
constexpr uint64_t kMostEdges = UINT32_MAX;
constexpr uint64_t kLongestStretch = uint64_t{UINT32_MAX} * kWord;

// Objects that follow each other without a gap, in one region. No stretch is empty.
struct Stretch {
    Address start = 0;
    ObjectId first = 0;
    uint32_t region = 0;
};

// An object's type, and by how many bytes its size falls short of whole words.
constexpr uint32_t make_tag(TypeId type, uint64_t padding) {
    return static_cast<uint32_t>(type * kWord + padding);
}

struct Amount {
    uint64_t count = 0;
    uint64_t bytes = 0;

    void add(const Amount& other) {
        count += other.count;
        bytes += other.bytes;
    }
};

// The objects of one process at one moment, from any source: 12 bytes an object, and 4 for each
// place that can hold a reference.
struct Heap {
    Origin origin;
    uint64_t smallest_object = kSmallestObject;
    std::vector<Type> types = filler_types();
    std::vector<Region> regions;
    std::vector<Stretch> stretches;

    os::Column<uint32_t> tags;
    // The words of all objects before it, modulo 2^32. One more follows for the end.
    os::Column<uint32_t> positions = os::Column<uint32_t>(1);

    // By type, the objects that have only been counted. It may be empty.
    std::vector<Amount> unlisted;

    // Empty unless the graph was asked for. An object's edges are its slots, null ones too; then
    // the loader of its type, if that is collectible; then the objects that depend on it.
    os::Column<EdgeId> first_edges;
    os::Column<ObjectId> targets;
    std::vector<Root> roots; // by kind
    std::vector<Handle> handles;
    std::vector<NamedEdge> named_edges; // by edge
    std::vector<std::string> texts{""};
    std::vector<std::string> finalizer_stack; // leaf first
    std::vector<UnloadingContext> unloading_contexts;

    // Empty unless the contents were asked for.
    std::vector<Twin> twins; // by their first
    std::vector<BlankArray> blank_arrays;
    std::vector<KeptNumber> kept_numbers; // by address
    std::vector<NativeMemory> native;     // one, if there is much of it

    // Empty unless the values were asked for.
    std::vector<Enumeration> enumerations; // by method table
    std::vector<NamedAddress> names;       // by address
    std::vector<Statics> statics;

    std::vector<Damage> damage; // by object
    std::vector<Gap> gaps;
    // The bytes of the objects, if they are to be had.
    std::shared_ptr<Memory> values;

    // Types, sizes, references and roots, but no fields, generations, handles or free space.
    bool is_only_graph() const { return origin.source == Source::Gcdump; }

    // With the fillers.
    ObjectId count() const { return static_cast<ObjectId>(tags.size()); }
    TypeId type_id(ObjectId object) const { return tags[object] / uint32_t{kWord}; }
    const Type& type(ObjectId object) const { return types[type_id(object)]; }
    bool is_filler(ObjectId object) const { return type_id(object) < kFirstRealType; }

    // With the padding to whole words.
    uint64_t extent(ObjectId object) const {
        return uint64_t{positions[object + 1] - positions[object]} * kWord;
    }
    uint64_t size(ObjectId object) const {
        return is_filler(object) ? extent(object) : std::max(exact_size(object), smallest_object);
    }
    // Of an array or a string.
    uint64_t length(ObjectId object) const {
        const Type& own = type(object);
        return own.item_size == 0 ? 0 : (exact_size(object) - own.base_size) / own.item_size;
    }
    uint64_t slot_count(ObjectId object) const {
        const Type& own = type(object);
        return own.item_size == 0 || own.slots.empty() ? own.slots.size()
                                                       : own.slots.size() * length(object);
    }

    Address address(ObjectId object) const;
    std::optional<Generation> generation(ObjectId object) const;
    // The objects of a stretch, and the one after its last.
    std::pair<ObjectId, ObjectId> objects_of(size_t stretch) const;
    // It may be a filler.
    ObjectId object_around(Address address) const;
    ObjectId object_at(Address address) const;

    std::span<const ObjectId> edges(ObjectId object) const {
        return targets.part(first_edges[object], first_edges[object + 1]);
    }
    // What a field refers to. No object if it is null or there is no such field.
    ObjectId follow(ObjectId object, std::string_view field) const;
    // "Next", "[3]", "[3].key". Without `with_index`, all items of an array are "[]".
    std::string edge_name(ObjectId object, EdgeId edge, bool with_index = true) const;
    const NamedEdge* named_edge(EdgeId edge) const;
    // "static Shop.Cache.Items".
    std::string root_name(const Root& root) const;

private:
    uint64_t exact_size(ObjectId object) const { return extent(object) - tags[object] % kWord; }
    const Stretch& stretch_of(ObjectId object) const;
};

} // namespace clrscope::heap
