#include "formats/snapshot.h"
#include "formats/snapshot_layout.h"
#include "os/files.h"
#include "os/parallel.h"
#include "support/error.h"
#include "support/progress_line.h"

#include <zstd.h>

namespace clrscope::formats {
namespace {

constexpr uint64_t kItemsPerChunk = 1U << 19U;
constexpr size_t kFactsPerChunk = size_t{4} << 20U;
constexpr int kLevel = 1;

Bytes checked(const ByteWriter& out) {
    if (!out.ok()) {
        throw std::bad_alloc();
    }
    return out.bytes();
}

void encode_objects(const heap::Heap& heap, uint64_t first, uint64_t count, ByteWriter& out) {
    for (auto object = static_cast<heap::ObjectId>(first); object < first + count; ++object) {
        out.varint(heap.type_id(object));
        if (heap.is_filler(object)) {
            out.varint(heap.extent(object) / heap::kWord);
        } else if (heap.type(object).item_size != 0) {
            out.varint(heap.length(object));
        }
    }
}

// Zero is null, so steps that are not backwards are stored as one more.
void encode_edges(const heap::Heap& heap, uint64_t first, uint64_t count, ByteWriter& out) {
    snapshot::for_each_edge(heap, first, count, [&](uint64_t edge, heap::ObjectId near) {
        const heap::ObjectId target = heap.targets[edge];
        const int64_t step = int64_t{target} - near;
        out.zigzag(target == heap::kNoObject ? 0 : step + (step >= 0 ? 1 : 0));
        return target;
    });
}

} // namespace

SnapshotWriter::SnapshotWriter(const Fd& file, std::string name)
    : file_(file.get()), name_(std::move(name)) {
    if (ftruncate(file_, 0) != 0 || lseek(file_, 0, SEEK_SET) != 0) {
        fail("cannot write {}: {}.", name_, errno_text());
    }
    write(bytes_of(snapshot::kMagic));
    write(bytes_of_items(std::span(&snapshot::kVersion, 1)));
}

void SnapshotWriter::write(Bytes bytes) const {
    if (!os::write_all(file_, bytes)) {
        fail("cannot write {}: {}. Make room, or choose another place.", name_, errno_text());
    }
}

// Not thread-local: MinGW frees such a variable before it runs its destructor.
struct SnapshotWriter::Compressor {
    std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};
    std::vector<uint8_t> stored;
};

void SnapshotWriter::add_chunk(snapshot::ChunkKind kind, uint64_t first, uint64_t count,
                               Bytes plain) {
    std::shared_ptr<Compressor> own;
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
        own = std::move(idle_.back());
        idle_.pop_back();
    }
    own = own ? own : std::make_shared<Compressor>();
    auto& [context, stored] = *own;
    stored.resize(std::max(stored.size(), ZSTD_compressBound(plain.size())));
    if (!context) {
        throw std::bad_alloc();
    }
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevel);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    const size_t size =
        ZSTD_compress2(context.get(), stored.data(), stored.size(), plain.data(), plain.size());
    if (ZSTD_isError(size) != 0 || plain.size() > snapshot::kLargestChunk) {
        fail("cannot write {}: a part of it could not be compressed.", name_);
    }
    snapshot::ChunkHeader header{
        0, kind, static_cast<uint32_t>(size), static_cast<uint32_t>(plain.size()), first, count};
    header.checksum = header_checksum_of(header);
    const std::lock_guard lock(mutex_);
    write(bytes_of_items(std::span(&header, 1)));
    write(Bytes(stored).first(size));
    idle_.push_back(std::move(own));
}

void SnapshotWriter::add_values(Address address, Bytes bytes) {
    add_chunk(snapshot::ChunkKind::Values, address, bytes.size(), bytes);
}

void SnapshotWriter::add_facts(const heap::Heap& heap) {
    ByteWriter chunk;
    ByteWriter record;
    const auto add = [&](snapshot::RecordKind kind, const auto& item) {
        if (chunk.size() >= kFactsPerChunk) {
            add_chunk(snapshot::ChunkKind::Facts, 0, 0, checked(chunk));
            chunk.clear();
        }
        record.clear();
        encode(record, item);
        chunk.fixed(kind);
        chunk.blob(checked(record));
    };
    add(snapshot::RecordKind::Origin, heap.origin);
    snapshot::for_each_list(heap, [&](snapshot::RecordKind kind, const auto& list) {
        for (const auto& item : list) {
            add(kind, item);
        }
    });
    add_chunk(snapshot::ChunkKind::Facts, 0, 0, checked(chunk));
}

void SnapshotWriter::finish(const heap::Heap& heap) {
    ProgressLine progress("writing the snapshot", heap.count() + heap.targets.size());
    const auto add_all = [&](snapshot::ChunkKind kind, uint64_t total, const auto& fill) {
        os::in_parallel((total + kItemsPerChunk - 1) / kItemsPerChunk, [&](size_t index, size_t) {
            const uint64_t first = index * kItemsPerChunk;
            const uint64_t count = std::min(kItemsPerChunk, total - first);
            ByteWriter out;
            fill(heap, first, count, out);
            add_chunk(kind, first, count, checked(out));
            progress.add(count);
        });
    };
    add_facts(heap);
    add_all(snapshot::ChunkKind::Objects, heap.count(), encode_objects);
    add_all(snapshot::ChunkKind::Edges, heap.targets.size(), encode_edges);
    add_chunk(snapshot::ChunkKind::End, 0, 0, {});
}

} // namespace clrscope::formats
