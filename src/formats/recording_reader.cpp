#include "formats/recording_reader.h"

#include "formats/recording_records.h"
#include "os/parallel.h"
#include "support/error.h"
#include "support/text.h"

#include <zstd.h>

namespace clrscope::formats {
namespace {

using recording::ChunkHeader;
using recording::ChunkKind;

[[noreturn]] void reject_foreign(const std::string& path, std::string_view start) {
    if (start.empty()) {
        fail("{} is empty: nothing was recorded into it. Record again.", path);
    }
    if (recording::kMagic.starts_with(start.substr(0, recording::kMagic.size()))) {
        fail("{} was cut off inside its header, and holds no samples. Copy or record it again.",
             path);
    }
    if (contains(start, "CLRSCOPE")) {
        fail("{} was changed by a transfer in text mode. Copy it again as binary.", path);
    }
    fail("{} is not a clrscope recording. Make one with `clrscope run` or `clrscope record`.",
         path);
}

Input& past_file_header(Input& input) {
    const std::string& path = input.path();
    const Bytes bytes = input.take(recording::kMagic.size() + sizeof recording::kVersion);
    ByteReader header(bytes);
    const bool ours = text_of(header.take(recording::kMagic.size())) == recording::kMagic;
    const auto version = header.fixed<uint16_t>();
    if (!ours || !header.ok()) {
        reject_foreign(path, text_of(bytes));
    }
    if (version != recording::kVersion) {
        fail("{} has format version {}, and this clrscope reads version {}. Install a newer one.",
             path, version, recording::kVersion);
    }
    return input;
}

enum class Outcome : uint8_t { Read, EndOfFile, Damaged };

class Unpacker {
public:
    // Valid until the next call.
    std::optional<Bytes> unpack(Bytes stored, size_t size) {
        plain_.resize(std::max(plain_.size(), size));
        return ZSTD_decompressDCtx(context_.get(), plain_.data(), size, stored.data(),
                                   stored.size()) == size
                   ? std::optional(Bytes(plain_).first(size))
                   : std::nullopt;
    }

private:
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
    std::vector<uint8_t> plain_;
};

// Samples are most of a long recording, and their chunks do not depend on each other, so several
// are decoded at once.
class SampleBatch {
public:
    void add(uint64_t position, const ChunkHeader& header, Bytes stored,
             const profile::Profile& profile) {
        chunks_.push_back({position,
                           {stored.begin(), stored.end()},
                           header.plain_size,
                           profile.stacks.size(),
                           profile.threads.size(),
                           {}});
        size_ += header.plain_size;
    }

    bool is_full() const { return size_ >= kFull; }

    // Returns where the first damaged one starts, if any is.
    std::optional<uint64_t> read_into(profile::Profile& profile) {
        os::in_parallel(chunks_.size(), [&](size_t index, size_t lane) {
            Chunk& chunk = chunks_[index];
            if (const auto plain = unpackers_[lane].unpack(chunk.stored, chunk.plain_size)) {
                chunk.read = recording::read_samples(*plain, chunk.stacks, chunk.threads);
            }
        });
        size_ = 0;
        for (Chunk& chunk : std::exchange(chunks_, {})) {
            if (!chunk.read) {
                return chunk.position;
            }
            profile.samples[chunk.read->metric].push_back(std::move(chunk.read->samples));
        }
        return std::nullopt;
    }

private:
    static constexpr size_t kFull = size_t{32} << 20U;

    struct Chunk {
        uint64_t position;
        std::vector<uint8_t> stored;
        size_t plain_size;
        size_t stacks;
        size_t threads;
        std::optional<recording::SampleChunk> read;
    };

    std::vector<Chunk> chunks_;
    size_t size_ = 0;
    std::vector<Unpacker> unpackers_{os::lane_count()};
};

class ChunkReader {
public:
    ChunkReader(Input& input, const ReadOptions& options)
        : input_(&input), options_(options), position_(input.position()),
          timeline_(options.from, options.to) {}

    uint64_t position() const { return position_; }

    // To the end of the recording or the file. Returns where the damage starts, if there is any.
    std::optional<uint64_t> read_into(profile::Profile& profile, uint64_t end = UINT64_MAX) {
        std::optional<uint64_t> damage;
        for (Outcome outcome = Outcome::Read;
             outcome == Outcome::Read && !damage && !profile.complete && position_ < end;) {
            outcome = read_chunk(profile);
            position_ = outcome == Outcome::Read ? input_->position() : position_;
            if (outcome == Outcome::Damaged) {
                damage = position_;
            } else if (samples_.is_full() || options_.salvage) {
                // What is salvaged must hold nothing from after the damage.
                damage = samples_.read_into(profile);
            }
        }
        const auto earlier = samples_.read_into(profile);
        return earlier ? earlier : damage;
    }

private:
    Outcome read_chunk(profile::Profile& profile) {
        ByteReader head(input_->take(sizeof(ChunkHeader)));
        const auto header = head.fixed<ChunkHeader>();
        if (!head.ok()) {
            return Outcome::EndOfFile;
        }
        if (header.header_checksum != header_checksum_of(header) ||
            std::max<uint64_t>(header.stored_size, header.plain_size) > recording::kLargestChunk) {
            return Outcome::Damaged;
        }
        const Bytes stored = input_->take(header.stored_size);
        if (stored.size() != header.stored_size) {
            return Outcome::EndOfFile;
        }
        if (header.body_checksum != checksum_of(stored)) {
            return Outcome::Damaged;
        }
        return !is_wanted(header, profile) || unpack(header, stored, profile) ? Outcome::Read
                                                                              : Outcome::Damaged;
    }

    // A stall and a thread's idle wait are told from all of the thread's samples.
    bool is_wanted(const ChunkHeader& header, const profile::Profile& profile) const {
        const bool in_range =
            !profile.settings.watched.empty() ||
            (header.last_time >= options_.from && header.first_time <= options_.to);
        return header.version == 1 &&
               (header.kind == ChunkKind::Tables || header.kind == ChunkKind::Timeline ||
                (header.kind == ChunkKind::Samples && in_range));
    }

    bool unpack(const ChunkHeader& header, Bytes stored, profile::Profile& profile) {
        if (header.kind == ChunkKind::Samples) {
            samples_.add(position_, header, stored, profile);
            return true;
        }
        const auto plain = unpacker_.unpack(stored, header.plain_size);
        return plain &&
               (header.kind == ChunkKind::Timeline ? timeline_.read(*plain, profile)
                                                   : recording::read_tables(*plain, profile));
    }

    Input* input_;
    ReadOptions options_;
    uint64_t position_; // of the chunk
    recording::TimelineReader timeline_;
    Unpacker unpacker_;
    SampleBatch samples_;
};

} // namespace

profile::Profile read_recording(const std::string& path, const ReadOptions& options) {
    Input input(path);
    return read_recording(input, options);
}

profile::Profile read_recording(Input& input, const ReadOptions& options) {
    const std::string& path = input.path();
    profile::Profile profile;
    if (const auto damage = ChunkReader(past_file_header(input), options).read_into(profile);
        damage && !options.salvage) {
        fail("{} is corrupt at byte {}. Copy it again, or add --salvage to read the part before "
             "that.",
             path, *damage);
    }
    if (profile.processes.size() == 0) {
        fail("{} was cut off before its first process, and holds no samples. Copy or record it "
             "again.",
             path);
    }
    return profile;
}

struct RecordingFollower::State {
    explicit State(const std::string& path) : input(path), chunks(past_file_header(input), {}) {}

    Input input;
    ChunkReader chunks;
};

RecordingFollower::RecordingFollower(const std::string& path)
    : state_(std::make_unique<State>(path)) {}

RecordingFollower::~RecordingFollower() = default;

uint64_t RecordingFollower::position() const {
    return state_->chunks.position();
}

void RecordingFollower::read_into(profile::Profile& profile, uint64_t end) {
    if (const auto damage = state_->chunks.read_into(profile, end)) {
        fail("the recording is corrupt at byte {}. Start again.", *damage);
    }
}

} // namespace clrscope::formats
