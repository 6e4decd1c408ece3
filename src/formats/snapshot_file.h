#pragma once

#include "formats/snapshot_layout.h"
#include "os/files.h"

namespace clrscope::formats::snapshot {

// The chunks of a snapshot, and its values as an address space.
class File final : public Memory {
public:
    struct Chunk : ChunkHeader {
        uint64_t offset;
    };

    File(Fd file, std::string name, bool must_be_finished);

    // By their first.
    std::vector<Chunk> chunks_of(ChunkKind kind) const;
    // From any thread.
    std::vector<uint8_t> unpack(const Chunk& chunk);
    [[noreturn]] void reject(std::string_view part) const;

    bool has_values() const { return !values_.empty(); }
    size_t read_some(Address address, std::span<uint8_t> out) override;

private:
    void check_header();

    os::FileMemory file_;
    std::string name_;
    std::vector<Chunk> chunks_;
    std::vector<Chunk> values_;
    // The blocks of values that were unpacked last, each in the place that its number gives.
    std::vector<std::pair<size_t, std::vector<uint8_t>>> cache_;
};

} // namespace clrscope::formats::snapshot
