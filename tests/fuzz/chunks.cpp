#include "chunks.h"

#include "formats/recording_layout.h"
#include "formats/snapshot_layout.h"

#include <zstd.h>

namespace clrscope::fuzz {
namespace {

using namespace formats;

constexpr size_t kLargestPlain = size_t{1} << 20U;
constexpr size_t kGrowth = 64;

void seal(recording::ChunkHeader& header, Bytes stored) {
    header.body_checksum = checksum_of(stored);
    header.header_checksum = header_checksum_of(header);
}

void seal(snapshot::ChunkHeader& header, Bytes) {
    header.checksum = header_checksum_of(header);
}

template <class Header> size_t mutate(std::span<uint8_t> room, size_t size, unsigned seed) {
    std::vector<std::pair<size_t, Header>> chunks;
    ByteReader in(room.first(size));
    for (in.take(snapshot::kFileHeaderSize); !in.at_end();) {
        const size_t start = in.position();
        const auto header = in.fixed<Header>();
        if (in.take(header.stored_size); in.ok() && header.plain_size - 1 < kLargestPlain) {
            chunks.emplace_back(start, header);
        }
    }
    if (chunks.empty()) {
        return 0;
    }
    auto [start, header] = chunks[seed % chunks.size()];
    const size_t body = start + sizeof header;
    const std::vector<uint8_t> rest(room.data() + body + header.stored_size, room.data() + size);
    std::vector<uint8_t> plain(header.plain_size + kGrowth);
    if (ZSTD_decompress(plain.data(), plain.size(), room.data() + body, header.stored_size) !=
        header.plain_size) {
        return 0;
    }
    plain.resize(LLVMFuzzerMutate(plain.data(), header.plain_size, plain.size()));
    std::vector<uint8_t> stored(room.size() - body - rest.size());
    const size_t packed =
        ZSTD_compress(stored.data(), stored.size(), plain.data(), plain.size(), 1);
    if (ZSTD_isError(packed) != 0) {
        return 0;
    }
    stored.resize(packed);
    header.plain_size = static_cast<uint32_t>(plain.size());
    header.stored_size = static_cast<uint32_t>(packed);
    seal(header, stored);
    std::memcpy(&room[start], &header, sizeof header);
    std::ranges::copy(rest, std::ranges::copy(stored, room.data() + body).out);
    return body + packed + rest.size();
}

} // namespace

size_t mutate_recording(std::span<uint8_t> room, size_t size, unsigned seed) {
    return mutate<recording::ChunkHeader>(room, size, seed);
}

size_t mutate_snapshot(std::span<uint8_t> room, size_t size, unsigned seed) {
    return mutate<snapshot::ChunkHeader>(room, size, seed);
}

} // namespace clrscope::fuzz
