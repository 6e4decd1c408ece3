#include "formats/snapshot.h"
#include "formats/snapshot_file.h"
#include "os/parallel.h"
#include "support/progress_line.h"

#include <numeric>

namespace clrscope::formats {
namespace {

using heap::Heap;
using heap::kNoObject;
using heap::kWord;
using heap::ObjectId;
using snapshot::File;

void read_facts(File& file, Heap& heap) {
    heap.types.clear();
    heap.texts.clear();
    for (const File::Chunk& chunk : file.chunks_of(snapshot::ChunkKind::Facts)) {
        const std::vector<uint8_t> bytes = file.unpack(chunk);
        for (ByteReader records(bytes); !records.at_end();) {
            const auto kind = records.fixed<snapshot::RecordKind>();
            ByteReader fields(records.blob());
            if (kind == snapshot::RecordKind::Origin) {
                decode(fields, heap.origin);
            }
            snapshot::for_each_list(heap, [&](snapshot::RecordKind own, auto& list) {
                if (own == kind) {
                    decode(fields, list.emplace_back());
                }
            });
            if (!records.ok() || !fields.ok()) {
                file.reject("a record");
            }
        }
    }
}

bool has_sound_fields(const auto& owner) {
    return std::ranges::all_of(
        owner.fields, [](const auto& field) { return field.kind <= heap::FieldKind::Opaque; });
}

bool is_sound(const heap::Type& type) {
    const uint32_t room = type.item_size != 0 ? type.item_size : type.base_size;
    return type.shape <= heap::Shape::String && type.base_size > 2 * kWord &&
           (type.shape == heap::Shape::Plain) == (type.item_size == 0) &&
           type.slots.size() <= room / kWord && has_sound_fields(type);
}

void check_types(const File& file, Heap& heap) {
    if (heap.types.size() < heap::kFirstRealType || heap.types.size() > UINT32_MAX / kWord ||
        !std::all_of(heap.types.begin() + heap::kFirstRealType, heap.types.end(), is_sound) ||
        !std::ranges::all_of(heap.statics, has_sound_fields<heap::Statics>)) {
        file.reject("its types");
    }
    std::ranges::move(heap::filler_types(), heap.types.begin());
}

// The chunks, which must follow each other from zero, and their total. An item takes a byte.
std::pair<std::vector<File::Chunk>, uint64_t> whole_run(const File& file,
                                                        snapshot::ChunkKind kind) {
    const auto chunks = file.chunks_of(kind);
    uint64_t total = 0;
    for (const File::Chunk& chunk : chunks) {
        if (chunk.first != total || chunk.count > chunk.plain_size || chunk.count == 0 ||
            total + chunk.count > heap::kMostObjects) {
            file.reject("the order of its chunks");
        }
        total += chunk.count;
    }
    return {chunks, total};
}

// Leaves the words of each object in the position of the next.
bool decode_objects(ByteReader in, const File::Chunk& chunk, Heap& heap) {
    for (uint64_t object = chunk.first; object < chunk.first + chunk.count; ++object) {
        const uint32_t id = in.varint32();
        if (id >= heap.types.size()) {
            return false;
        }
        const heap::Type& type = heap.types[id];
        const uint64_t size = id < heap::kFirstRealType ? in.varint32() * kWord
                              : type.item_size == 0
                                  ? type.base_size
                                  : type.base_size + uint64_t{in.varint32()} * type.item_size;
        if (size > heap::kLongestStretch || size == 0) {
            return false;
        }
        const uint64_t words = (size + kWord - 1) / kWord;
        heap.tags[object] = heap::make_tag(id, words * kWord - size);
        heap.positions[object + 1] = static_cast<uint32_t>(words);
    }
    return in.ok();
}

void read_objects(File& file, Heap& heap) {
    const auto run = whole_run(file, snapshot::ChunkKind::Objects);
    ProgressLine progress("reading the objects", run.second);
    heap.tags = os::Column<uint32_t>(run.second);
    heap.positions = os::Column<uint32_t>(run.second + 1);
    os::in_parallel(run.first.size(), [&](size_t index, size_t) {
        const File::Chunk& chunk = run.first[index];
        if (!decode_objects(ByteReader(file.unpack(chunk)), chunk, heap)) {
            file.reject("its objects");
        }
        progress.add(chunk.count);
    });
    std::partial_sum(heap.positions.begin(), heap.positions.end(), heap.positions.begin());
}

void check_places(const File& file, const Heap& heap) {
    bool sound = !heap.stretches.empty() && heap.stretches[0].first == 0 &&
                 heap.origin.source <= heap::Source::Core &&
                 std::ranges::is_sorted(heap.stretches, {}, &heap::Stretch::start) &&
                 std::ranges::all_of(heap.regions, [](const heap::Region& region) {
                     return region.generation <= heap::Generation::Frozen &&
                            region.start <= region.end && region.end <= region.committed;
                 });
    for (size_t index = 0; index < heap.stretches.size(); ++index) {
        const auto [first, end] = heap.objects_of(index);
        sound = sound && first < end && heap.stretches[index].region < heap.regions.size();
    }
    if (!sound) {
        file.reject("its regions");
    }
}

// How many edges each object has follows from its type and the dependent handles.
bool index_edges(Heap& heap, uint64_t total) {
    heap.first_edges = os::Column<heap::EdgeId>(size_t{heap.count()} + 1);
    for (const heap::Handle& handle : heap.handles) {
        if (handle.object < heap.count() && handle.dependent != kNoObject) {
            ++heap.first_edges[handle.object];
        }
    }
    uint64_t edge = 0;
    for (ObjectId object = 0; object < heap.count(); ++object) {
        edge += std::exchange(heap.first_edges[object], static_cast<heap::EdgeId>(edge));
        edge += heap.slot_count(object) + (heap.type(object).is_collectible ? 1 : 0);
    }
    heap.first_edges[heap.count()] = static_cast<heap::EdgeId>(edge);
    return edge == total;
}

void read_edges(File& file, Heap& heap) {
    const auto run = whole_run(file, snapshot::ChunkKind::Edges);
    ProgressLine progress("reading the references", run.second);
    if (!index_edges(heap, run.second)) {
        file.reject("its references");
    }
    heap.targets = os::Column<ObjectId>(run.second);
    os::in_parallel(run.first.size(), [&](size_t index, size_t) {
        const File::Chunk& chunk = run.first[index];
        const std::vector<uint8_t> bytes = file.unpack(chunk);
        ByteReader in(bytes);
        snapshot::for_each_edge(heap, chunk.first, chunk.count, [&](uint64_t edge, ObjectId near) {
            const int64_t step = in.zigzag();
            const uint64_t target = near + static_cast<uint64_t>(step) - (step > 0 ? 1 : 0);
            if (step != 0 && target >= heap.count()) {
                in.fail();
            }
            return heap.targets[edge] = step == 0 ? kNoObject : static_cast<ObjectId>(target);
        });
        if (!in.ok()) {
            file.reject("its references");
        }
        progress.add(chunk.count);
    });
}

void check_links(const File& file, const Heap& heap) {
    using std::ranges::all_of;
    const auto exists = [&](ObjectId object) { return object < heap.count(); };
    const auto is_sound_root = [&](const heap::Root& root) {
        return exists(root.object) && root.kind <= heap::RootKind::Finalizer &&
               root.name < heap.texts.size();
    };
    const auto is_sound_handle = [&](const heap::Handle& handle) {
        return handle.kind <= heap::HandleKind::Other &&
               (handle.object == kNoObject || exists(handle.object)) &&
               (handle.dependent == kNoObject || exists(handle.dependent));
    };
    const auto is_sound_damage = [&](const heap::Damage& damage) {
        return damage.kind <= heap::DamageKind::Missing && exists(damage.object) &&
               (damage.kind != heap::DamageKind::Reference ||
                damage.edge - heap.first_edges[damage.object] < heap.edges(damage.object).size());
    };
    if (!all_of(heap.roots, is_sound_root) || !all_of(heap.handles, is_sound_handle) ||
        !all_of(heap.damage, is_sound_damage) || !all_of(heap.twins, exists, &heap::Twin::string) ||
        !all_of(heap.twins, exists, &heap::Twin::first) ||
        !all_of(heap.blank_arrays, exists, &heap::BlankArray::array) ||
        !all_of(heap.unloading_contexts, exists, &heap::UnloadingContext::context) ||
        !all_of(heap.unloading_contexts, exists, &heap::UnloadingContext::loader) ||
        !all_of(heap.named_edges,
                [&](const auto& edge) { return edge.name < heap.texts.size(); })) {
        file.reject("its roots");
    }
}

} // namespace

bool is_snapshot(std::string_view start) {
    // As far as no transfer in text mode changes it.
    constexpr size_t kName = 9;
    return !start.empty() && (snapshot::kMagic.starts_with(start.substr(0, kName)) ||
                              start.find(snapshot::kMagic.substr(1, kName - 1)) < kName);
}

Heap read_snapshot(Fd file, const std::string& name, bool with_graph) {
    const auto opened = std::make_shared<File>(std::move(file), name, true);
    Heap heap;
    read_facts(*opened, heap);
    check_types(*opened, heap);
    read_objects(*opened, heap);
    check_places(*opened, heap);
    if (with_graph) {
        read_edges(*opened, heap);
        check_links(*opened, heap);
    }
    if (opened->has_values()) {
        heap.values = opened;
    }
    return heap;
}

std::shared_ptr<Memory> read_snapshot_values(Fd file, const std::string& name) {
    return std::make_shared<File>(std::move(file), name, false);
}

} // namespace clrscope::formats
