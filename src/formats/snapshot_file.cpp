#include "formats/snapshot_file.h"

#include "support/error.h"
#include "support/text.h"

#include <zstd.h>

namespace clrscope::formats::snapshot {
namespace {

constexpr size_t kCachedBlocks = 1024;
constexpr uint64_t kLargestValueBlock = uint64_t{1} << 20U;

} // namespace

File::File(Fd file, std::string name, bool must_be_finished)
    : file_(std::move(file)), name_(std::move(name)) {
    check_header();
    const uint64_t size = os::size_of(file_.file());
    for (uint64_t at = kFileHeaderSize; must_be_finished || at < size;) {
        const auto header = file_.get<ChunkHeader>(at);
        if (header && (header->checksum != header_checksum_of(*header) ||
                       header->plain_size > kLargestChunk)) {
            reject("the header of a chunk");
        }
        at += sizeof(ChunkHeader);
        if (!header || header->stored_size > size - at) {
            fail("{} is cut off after {}. Copy or take it again.", name_, format_bytes(size));
        }
        if (header->kind == ChunkKind::End) {
            break;
        }
        chunks_.push_back({*header, at});
        at += header->stored_size;
    }
    values_ = chunks_of(ChunkKind::Values);
    if (std::ranges::any_of(values_, [](const Chunk& chunk) {
            return chunk.count != chunk.plain_size || chunk.count > kLargestValueBlock;
        })) {
        reject("its values");
    }
    cache_.resize(std::min(kCachedBlocks, values_.size()), {SIZE_MAX, {}});
}

void File::check_header() {
    std::array<uint8_t, kFileHeaderSize> bytes{};
    ByteReader header(Bytes(bytes).first(file_.read_some(0, bytes)));
    const bool is_ours = text_of(header.take(kMagic.size())) == kMagic;
    const auto version = header.fixed<uint16_t>();
    if (!header.ok()) {
        fail("{} is cut off inside its header. Copy or take it again.", name_);
    }
    if (!is_ours) {
        fail("{} was changed by a transfer in text mode. Copy it again as binary.", name_);
    }
    if (version != kVersion) {
        fail("{} has format version {}, and this clrscope reads version {}. Install a newer one.",
             name_, version, kVersion);
    }
}

void File::reject(std::string_view part) const {
    fail("{} is damaged in {}. Copy or take it again.", name_, part);
}

std::vector<File::Chunk> File::chunks_of(ChunkKind kind) const {
    std::vector<Chunk> found;
    std::ranges::copy_if(chunks_, std::back_inserter(found),
                         [&](const Chunk& chunk) { return chunk.kind == kind; });
    std::ranges::stable_sort(found, {}, &Chunk::first);
    return found;
}

std::vector<uint8_t> File::unpack(const Chunk& chunk) {
    std::vector<uint8_t> stored(chunk.stored_size);
    std::vector<uint8_t> plain(chunk.plain_size);
    if (!file_.read(chunk.offset, stored.data(), stored.size()) ||
        ZSTD_decompress(plain.data(), plain.size(), stored.data(), stored.size()) != plain.size()) {
        reject(fmt::format("the chunk at byte {}", chunk.offset));
    }
    return plain;
}

size_t File::read_some(Address address, std::span<uint8_t> out) {
    size_t done = 0;
    while (done < out.size()) {
        const Address at = address + done;
        const auto after = std::ranges::upper_bound(values_, at, {}, &Chunk::first);
        if (after == values_.begin() || at - after[-1].first >= after[-1].count) {
            break;
        }
        const auto number = static_cast<size_t>(after - values_.begin()) - 1;
        auto& [cached, bytes] = cache_[number % cache_.size()];
        if (cached != number) {
            bytes = unpack(after[-1]);
            cached = number;
        }
        done += SpanMemory(bytes, after[-1].first).read_some(at, out.subspan(done));
    }
    return done;
}

} // namespace clrscope::formats::snapshot
