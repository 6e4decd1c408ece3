#include "formats/recording_reader.h"

#include "base/fd.h"
#include "formats/recording_records.h"
#include "support/error.h"
#include "support/text.h"

#include <fcntl.h>
#include <zstd.h>

#include <memory>

namespace clrscope::formats {
namespace {

using recording::ChunkHeader;
using recording::ChunkKind;

// Reads in order, so that a pipe will do.
class Input {
public:
    explicit Input(const std::string& path)
        : path_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
        if (!file_) {
            fail("cannot open {}: {}.", path, errno_text());
        }
    }

    // Shorter only at the end of the file. Valid until the next call.
    Bytes take(size_t size) {
        buffer_.resize(std::max(size, buffer_.size()));
        size_t done = 0;
        while (done < size) {
            const ssize_t got = read(file_.get(), &buffer_[done], size - done);
            if (got < 0 && errno != EINTR) {
                fail("cannot read {}: {}.", path_, errno_text());
            }
            if (got == 0) {
                break;
            }
            done += static_cast<size_t>(std::max<ssize_t>(got, 0));
        }
        position_ += done;
        return Bytes(buffer_).first(done);
    }

    uint64_t position() const { return position_; }

private:
    std::string path_;
    Fd file_;
    std::vector<uint8_t> buffer_;
    uint64_t position_ = 0;
};

[[noreturn]] void reject_foreign(const std::string& path, std::string_view start) {
    if (start.empty()) {
        fail("{} is empty: nothing was recorded into it. Record again.", path);
    }
    if (recording::kMagic.starts_with(start.substr(0, recording::kMagic.size()))) {
        fail("{} was cut off inside its header, and holds no samples. Copy or record it again.",
             path);
    }
    if (contains(start, "CLRSHEAP")) {
        fail("{} is a heap snapshot. Read it with `clrscope heap`.", path);
    }
    if (contains(start, "CLRSCOPE")) {
        fail("{} was changed by a transfer in text mode. Copy it again as binary.", path);
    }
    const bool packed = start.starts_with("\x1F\x8B") || start.starts_with("PK") ||
                        start.starts_with("\x28\xB5\x2F\xFD");
    fail("{} is not a clrscope recording. {}", path,
         packed ? "It is compressed or an archive: unpack it first."
                : "Make one with `clrscope run` or `clrscope record`.");
}

void read_file_header(Input& input, const std::string& path) {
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
}

enum class Outcome : uint8_t { Read, EndOfFile, Damaged };

class ChunkReader {
public:
    ChunkReader(Input& input, const ReadOptions& options)
        : input_(&input), options_(options), timeline_(options.from, options.to) {}

    Outcome read_into(profile::Profile& profile) {
        ByteReader head(input_->take(sizeof(ChunkHeader)));
        const auto header = head.fixed<ChunkHeader>();
        if (!head.ok()) {
            return Outcome::EndOfFile;
        }
        if (header.header_checksum != recording::checksum_of(header) ||
            std::max<uint64_t>(header.stored_size, header.plain_size) > recording::kLargestChunk) {
            return Outcome::Damaged;
        }
        const Bytes stored = input_->take(header.stored_size);
        if (stored.size() != header.stored_size) {
            return Outcome::EndOfFile;
        }
        if (header.body_checksum != recording::checksum_of(stored)) {
            return Outcome::Damaged;
        }
        return !is_wanted(header) || unpack(header, stored, profile) ? Outcome::Read
                                                                     : Outcome::Damaged;
    }

private:
    bool is_wanted(const ChunkHeader& header) const {
        const bool in_range = header.last_time >= options_.from && header.first_time <= options_.to;
        return header.version == 1 &&
               (header.kind == ChunkKind::Tables || header.kind == ChunkKind::Timeline ||
                (header.kind == ChunkKind::Samples && in_range));
    }

    bool unpack(const ChunkHeader& header, Bytes stored, profile::Profile& profile) {
        plain_.resize(std::max<size_t>(plain_.size(), header.plain_size));
        if (ZSTD_decompressDCtx(context_.get(), plain_.data(), header.plain_size, stored.data(),
                                stored.size()) != header.plain_size) {
            return false;
        }
        const Bytes plain = Bytes(plain_).first(header.plain_size);
        if (header.kind == ChunkKind::Timeline) {
            return timeline_.read(plain, profile);
        }
        return header.kind == ChunkKind::Tables ? recording::read_tables(plain, profile)
                                                : recording::read_samples(plain, profile);
    }

    Input* input_;
    ReadOptions options_;
    recording::TimelineReader timeline_;
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
    std::vector<uint8_t> plain_;
};

} // namespace

profile::Profile read_recording(const std::string& path, const ReadOptions& options) {
    Input input(path);
    read_file_header(input, path);
    profile::Profile profile;
    ChunkReader chunks(input, options);
    for (Outcome outcome = Outcome::Read; outcome == Outcome::Read && !profile.complete;) {
        const uint64_t start = input.position();
        outcome = chunks.read_into(profile);
        if (outcome == Outcome::Damaged && !options.salvage) {
            fail(
                "{} is corrupt at byte {}. Copy it again, or add --salvage to read the part before "
                "that.",
                path, start);
        }
    }
    if (profile.processes.size() == 0) {
        fail("{} was cut off before its first process, and holds no samples. Copy or record it "
             "again.",
             path);
    }
    return profile;
}

struct RecordingFollower::State {
    explicit State(const std::string& path) : input(path), chunks(input, {}) {
        read_file_header(input, path);
    }

    Input input;
    ChunkReader chunks;
};

RecordingFollower::RecordingFollower(const std::string& path)
    : state_(std::make_unique<State>(path)) {}

RecordingFollower::~RecordingFollower() = default;

void RecordingFollower::read_into(profile::Profile& profile) {
    Outcome outcome = Outcome::Read;
    while (outcome == Outcome::Read) {
        outcome = state_->chunks.read_into(profile);
    }
    if (outcome == Outcome::Damaged) {
        fail("the recording is corrupt at byte {}. Start again.", state_->input.position());
    }
}

} // namespace clrscope::formats
