// The header, and how blocks follow each other. Before version 6 each is an object with a type.

#include "formats/nettrace/stream.h"
#include "support/error.h"
#include "support/text.h"

#include <ctime>

namespace clrscope::formats::nettrace {
namespace {

constexpr std::string_view kSerializer = "!FastSerialization.1";
constexpr uint8_t kNullTag = 1;
constexpr uint8_t kEndTag = 6;
constexpr std::string_view kObjectStart = "\x05\x05\x01";
// The start, two versions and the length of the name.
constexpr size_t kTypeSize = 15;
constexpr size_t kLongestTypeName = 64;
constexpr size_t kTraceSize = 48;
// The runtime writes blocks of 100 kB, and version 6 cannot have larger ones than this.
constexpr size_t kLargestBlock = size_t{16} << 20U;
constexpr uint32_t kOldestVersion = 4;
constexpr uint32_t kNewestVersion = 6;

Nanos unix_time_of(ByteReader& in) {
    constexpr uint16_t kLastYear = 2500;
    const auto [year, month, weekday, day, hour, minute, second, milli] =
        in.fixed<std::array<uint16_t, 8>>();
    tm parts{};
    std::tie(parts.tm_sec, parts.tm_min, parts.tm_hour, parts.tm_mday) =
        std::tie(second, minute, hour, day);
    parts.tm_mon = month - 1;
    parts.tm_year = std::min(year, kLastYear) - 1900;
    return static_cast<Nanos>(std::max<time_t>(timegm(&parts), 0)) * kSecond + milli * kMillisecond;
}

} // namespace

Nanos Header::duration_of(uint64_t ticks) const {
    constexpr Nanos kLongest = Nanos{1} << 55U; // more than a year
    if (ticks_per_second == kSecond) {
        return std::min(ticks, kLongest);
    }
    return static_cast<Nanos>(
        std::min<__uint128_t>(__uint128_t{ticks} * kSecond / ticks_per_second, kLongest));
}

bool Stream::take_whole(size_t size, Bytes& bytes) {
    bytes = input_->take(size);
    ending_ = bytes.size() == size ? ending_ : Ending::Cut;
    return bytes.size() == size;
}

void Stream::read_header() {
    const auto take = [&](size_t size) {
        Bytes bytes;
        if (!take_whole(size, bytes)) {
            fail("{} was cut off inside its header, and holds no events. Copy or record it again.",
                 input_->path());
        }
        return ByteReader(bytes);
    };
    take(kMagic.size());
    const auto length = take(sizeof(uint32_t)).fixed<uint32_t>();
    bool ok = length == 0 || length == kSerializer.size();
    if (length == 0) {
        header_.version = take(2 * sizeof(uint32_t)).fixed<uint32_t>();
    } else if (ok) {
        ByteReader in = take(kSerializer.size() + kTypeSize + sizeof "Trace");
        ok = text_of(in.take(length)) == kSerializer && text_of(in.take(3)) == kObjectStart;
        in.fixed<uint32_t>();
        header_.version = in.fixed<uint32_t>(); // that a reader must know
    }
    if (ok && (header_.version < kOldestVersion || header_.version > kNewestVersion)) {
        fail("{} has format version {}, and this clrscope reads versions {} to {}. Install a newer "
             "one, or convert it with `dotnet-trace convert --format speedscope`.",
             input_->path(), header_.version, kOldestVersion, kNewestVersion);
    }
    if (ok && (header_.version == kNewestVersion) == (length == 0)) {
        ByteReader in =
            take(length != 0 ? kTraceSize + 1
                             : take(sizeof(uint32_t)).fixed<uint32_t>() % kLargestBlock);
        read_trace(in);
    }
    if (header_.ticks_per_second == 0 || (header_.pointer_size != 4 && header_.pointer_size != 8)) {
        fail("{} is damaged in its header. Copy it again, as binary.", input_->path());
    }
}

void Stream::read_trace(ByteReader& in) {
    header_.unix_start = unix_time_of(in);
    header_.start_ticks = in.fixed<uint64_t>();
    header_.ticks_per_second = in.fixed<uint64_t>();
    header_.pointer_size = in.fixed<uint32_t>();
    if (header_.version < kNewestVersion) {
        header_.pid = in.fixed<uint32_t>();
        in.fixed<uint32_t>(); // processors
        header_.sampling_rate = in.fixed<uint32_t>();
        return;
    }
    for (auto count = in.fixed<uint32_t>(); count > 0 && in.ok(); --count) {
        const std::string_view key = in.text();
        const uint64_t value = std::strtoull(std::string(in.text()).c_str(), nullptr, 10);
        header_.pid = key == "ProcessId" ? static_cast<uint32_t>(value) : header_.pid;
        header_.sampling_rate = key == "ExpectedCPUSamplingRate" ? value : header_.sampling_rate;
    }
}

std::pair<Stream::Block, Bytes> Stream::take_block() {
    block_position_ = input_->position();
    if (header_.version < kNewestVersion) {
        return take_object();
    }
    Bytes bytes;
    if (!take_whole(sizeof(uint32_t), bytes)) {
        return {Block::Other, {}};
    }
    const auto word = ByteReader(bytes).fixed<uint32_t>();
    const auto kind = std::min(static_cast<Block>(word / kLargestBlock), Block::Other);
    // Space that was never written is zeros, which read as the end.
    if (kind == Block::End) {
        const Bytes after = input_->peek(1);
        ending_ = word == 0 && (after.empty() || after[0] != 0) ? Ending::Whole : Ending::Damaged;
        return {Block::Other, {}};
    }
    take_whole(word % kLargestBlock, bytes);
    return {kind, bytes};
}

std::pair<Stream::Block, Bytes> Stream::take_object() {
    const auto end_as = [&](Ending ending) {
        ending_ = ending;
        return std::pair(Block::Other, Bytes());
    };
    Bytes bytes = input_->peek(1);
    if (!bytes.empty() && bytes[0] == kNullTag) {
        return end_as(Ending::Whole);
    }
    if (!take_whole(kTypeSize, bytes)) {
        return end_as(Ending::Cut);
    }
    const auto length = ByteReader(bytes.last(sizeof(uint32_t))).fixed<uint32_t>();
    if (!text_of(bytes).starts_with(kObjectStart) || length > kLongestTypeName) {
        return end_as(Ending::Damaged);
    }
    if (!take_whole(length + 1 + sizeof(uint32_t), bytes)) {
        return end_as(Ending::Cut);
    }
    constexpr std::array<std::string_view, 6> kNames{"\x06",          "Trace",   "EventBlock",
                                                     "MetadataBlock", "SPBlock", "StackBlock"};
    const auto place = std::ranges::find(kNames, text_of(bytes.first(length))) - kNames.begin();
    const auto size = ByteReader(bytes.last(sizeof(uint32_t))).fixed<uint32_t>();
    if (bytes[length] != kEndTag || size > kLargestBlock) {
        return end_as(Ending::Damaged);
    }
    input_->take((0 - input_->position()) % sizeof(uint32_t));
    if (take_whole(size + 1, bytes) && bytes.back() != kEndTag) {
        return end_as(Ending::Damaged);
    }
    return {place < std::ssize(kNames) ? static_cast<Block>(place) : Block::Other,
            bytes.first(std::min<size_t>(size, bytes.size()))};
}

} // namespace clrscope::formats::nettrace
