#pragma once

#include "base/fd.h"
#include "heap/heap.h"

#include <mutex>

namespace clrscope::formats {

namespace snapshot {
enum class ChunkKind : uint32_t;
} // namespace snapshot

class SnapshotWriter {
public:
    // It starts the file anew. `name` is for messages.
    SnapshotWriter(const Fd& file, std::string name);

    // From any thread.
    void add_values(Address address, Bytes bytes);
    // The heap must have its graph.
    void finish(const heap::Heap& heap);

private:
    struct Compressor;

    void add_chunk(snapshot::ChunkKind kind, uint64_t first, uint64_t count, Bytes plain);
    void write(Bytes bytes) const;
    void add_facts(const heap::Heap& heap);

    int file_;
    std::string name_;
    std::mutex mutex_;
    std::vector<std::shared_ptr<Compressor>> idle_;
};

// By the first bytes of a file.
bool is_snapshot(std::string_view start);

// Its values stay in the file until they are read.
heap::Heap read_snapshot(Fd file, const std::string& name, bool with_graph);
// Those of a file that holds nothing else.
std::shared_ptr<Memory> read_snapshot_values(Fd file, const std::string& name);

} // namespace clrscope::formats
