#include "formats/etl/trace.h"

#include "formats/etl/xpress.h"
#include "support/error.h"

#include <zstd.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

namespace clrscope::formats::etl {
namespace {

struct BufferHead {
    uint32_t stored_size;
    uint32_t saved_size;
    std::array<uint32_t, 10> of_the_session;
    uint32_t used_size;
    uint16_t flags;
    uint16_t type;
    std::array<uint32_t, 4> padding;
};
static_assert(sizeof(BufferHead) == 72);

constexpr uint16_t kIsCompressed = 0x40;
constexpr uint32_t kLargestBuffer = 64U << 20U;
constexpr uint64_t kMostPlainBytes = 32U << 20U;
constexpr uint64_t kFileTimesPerSecond = 10'000'000;
// Some years, which also keeps sums of times from overflowing.
constexpr Nanos kLongestTrace = Nanos{1} << 56U;

} // namespace

bool looks_like_etl(Bytes start) {
    constexpr uint32_t kOfSystem32 = 0xC001;
    constexpr uint32_t kOfSystem64 = 0xC002;
    ByteReader in(start);
    const auto head = in.fixed<BufferHead>();
    const auto [version, marker, size, classic] = in.fixed<std::array<uint16_t, 4>>();
    return in.ok() && head.stored_size > sizeof head && head.stored_size <= kLargestBuffer &&
           (marker == kOfSystem32 || marker == kOfSystem64) &&
           Classic{classic} == Classic::FileHeader;
}

Trace::Step Trace::read_buffer(Input& input, Buffer& buffer) {
    const Bytes start = input.take(sizeof(BufferHead));
    // A file can have been given its size beforehand.
    if (std::ranges::all_of(start, [](uint8_t each) { return each == 0; })) {
        return Step::End;
    }
    if (start.size() < sizeof(BufferHead)) {
        return Step::Cut;
    }
    const auto head = ByteReader(start).fixed<BufferHead>();
    const bool is_compressed = (head.flags & kIsCompressed) != 0;
    const uint32_t used = head.used_size != 0 ? head.used_size : head.saved_size;
    if (std::min(head.stored_size, used) < sizeof head || head.stored_size > kLargestBuffer ||
        used > (is_compressed ? kLargestBuffer : head.stored_size)) {
        return Step::Damaged;
    }
    const Bytes stored = input.take(head.stored_size - sizeof head);
    if (stored.size() < head.stored_size - sizeof head) {
        return Step::Cut;
    }
    buffer.packing = is_compressed ? Packing::Xpress : Packing::None;
    buffer.size = used - uint32_t{sizeof head};
    buffer.bytes.assign(stored.begin(),
                        is_compressed ? stored.end() : stored.begin() + buffer.size);
    return Step::Read;
}

Bytes Trace::unpacked(const Buffer& buffer, std::vector<uint8_t>& room) {
    if (buffer.packing == Packing::None) {
        return buffer.bytes;
    }
    room.resize(buffer.size);
    const bool is_right = buffer.packing == Packing::Xpress
                              ? unpack_xpress(buffer.bytes, room)
                              : ZSTD_decompress(room.data(), room.size(), buffer.bytes.data(),
                                                buffer.bytes.size()) == room.size();
    return is_right ? Bytes(room) : Bytes();
}

Trace::Header Trace::read_header(const Record& record, const std::string& name) {
    constexpr uint32_t kCircular = 0x2;
    constexpr size_t kTimeZone = 176; // with its padding
    enum Clock : uint8_t { SystemTime = 2, Cycles = 3 };
    ByteReader in(record.payload);
    Header header{.ticks = record.ticks};
    in.take(4 * sizeof(uint32_t));
    header.end = in.fixed<uint64_t>();
    const auto [resolution, most, mode, buffers, at_start, pointer_size, lost, megahertz] =
        in.fixed<std::array<uint32_t, 8>>();
    in.take(size_t{2} * record.pointer_size + kTimeZone);
    const auto [boot, frequency, start] = in.fixed<std::array<uint64_t, 3>>();
    header.clock = in.fixed<uint32_t>();
    header.ticks_per_second = header.clock == SystemTime ? kFileTimesPerSecond
                              : header.clock == Cycles   ? megahertz * uint64_t{1'000'000}
                                                         : frequency;
    header.pointer_size = record.pointer_size;
    header.start = start;
    header.boot = boot;
    header.buffers = buffers;
    header.is_circular = (mode & kCircular) != 0;
    lost_events_ += lost;
    lost_buffers_ += in.fixed<uint32_t>();
    if (record.classic != Classic::FileHeader || !in.ok() || header.ticks_per_second == 0) {
        fail("{} is corrupt at its start. Copy it again, as binary.", name);
    }
    first_ = first_.ticks_per_second == 0 ? header : first_;
    if (header.clock != first_.clock || header.ticks_per_second != first_.ticks_per_second ||
        std::max(boot, first_.boot) - std::min(boot, first_.boot) > 60 * kFileTimesPerSecond) {
        fail("{} is not of the same session as the other .etl files beside it. Put the one to read "
             "into a folder of its own.",
             name);
    }
    if (header.ticks < start_ticks_) {
        constexpr uint64_t kUntil1970 = 11'644'473'600 * kFileTimesPerSecond;
        start_ticks_ = header.ticks;
        unix_start_ = elapsed(kUntil1970, start) * (kSecond / kFileTimesPerSecond);
    }
    return header;
}

void Trace::keep(Buffer buffer, std::span<const Record> records) {
    if (records.empty()) {
        return;
    }
    const auto [first, last] = std::ranges::minmax_element(records, {}, &Record::ticks);
    buffer.first_ticks = first->ticks;
    last_ticks_ = std::max(last_ticks_, last->ticks);
    if (buffer.packing == Packing::None && kept_bytes_ > kMostPlainBytes) {
        std::vector<uint8_t> packed(ZSTD_compressBound(buffer.size));
        const size_t size =
            ZSTD_compress(packed.data(), packed.size(), buffer.bytes.data(), buffer.size, -1);
        if (ZSTD_isError(size) == 0) {
            buffer.bytes = std::vector(packed.data(), packed.data() + size);
            buffer.packing = Packing::Zstd;
        }
    }
    kept_bytes_ += buffer.bytes.size();
    buffers_.push_back(std::move(buffer));
}

void Trace::add_file(Input& input, const std::string& name, const Visit& visit) {
    std::optional<Header> header;
    std::vector<uint8_t> room;
    std::vector<Record> records;
    Step step = Step::Read;
    uint64_t count = 0;
    for (; step == Step::Read; ++count) {
        const uint64_t position = input.position();
        Buffer buffer;
        records.clear();
        if (step = read_buffer(input, buffer); step == Step::Read) {
            const Bytes bytes = unpacked(buffer, room);
            step =
                bytes.size() == buffer.size && read_records(bytes, records) ? step : Step::Damaged;
        }
        if (!header && (step != Step::Read || records.empty())) {
            fail("{} is {} at its start. Copy it again, as binary.", name,
                 step == Step::Damaged ? "corrupt" : "cut off");
        }
        if (step == Step::Damaged && !salvages_) {
            fail("{} is corrupt at byte {}. Copy it again, or add --salvage to read the part "
                 "before that.",
                 name, position);
        }
        header = header ? header : read_header(records[0], name);
        if (step == Step::Read) {
            std::ranges::for_each(records, visit);
            keep(std::move(buffer), records);
        }
    }
    // A session that has not been stopped leaves its header without an end.
    is_whole_ = is_whole_ && step == Step::End && !input.is_cut() && header->end != 0 &&
                (count > header->buffers || header->is_circular);
}

Nanos Trace::time_of(uint64_t ticks) const {
    const double seconds = static_cast<double>(elapsed(start_ticks_, ticks)) /
                           static_cast<double>(first_.ticks_per_second);
    return static_cast<Nanos>(std::llround(
        std::min(seconds * static_cast<double>(kSecond), static_cast<double>(kLongestTrace))));
}

void Trace::in_order_of_time(const Visit& visit) const {
    struct Open {
        size_t number;
        std::vector<uint8_t> room = {};
        std::vector<Record> records = {};
        size_t at = 0;

        auto key() const { return std::pair(records[at].ticks, number); }
    };
    std::vector<size_t> order(buffers_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t each) { return buffers_[each].first_ticks; });
    std::vector<std::unique_ptr<Open>> open; // a heap, with the earliest first
    const auto is_later = [](const auto& one, const auto& other) {
        return one->key() > other->key();
    };
    for (auto next = order.begin(); next != order.end() || !open.empty();) {
        if (next != order.end() &&
            (open.empty() || buffers_[*next].first_ticks <= open[0]->key().first)) {
            Open& own = *open.emplace_back(std::make_unique<Open>(Open{*next}));
            read_records(unpacked(buffers_[*next++], own.room), own.records);
            if (!std::ranges::is_sorted(own.records, {}, &Record::ticks)) {
                std::ranges::stable_sort(own.records, {}, &Record::ticks);
            }
            std::ranges::push_heap(open, is_later);
            continue;
        }
        std::ranges::pop_heap(open, is_later);
        Open& own = *open.back();
        Record& record = own.records[own.at];
        record.time = time_of(record.ticks);
        visit(record);
        if (++own.at == own.records.size()) {
            open.pop_back();
        } else {
            std::ranges::push_heap(open, is_later);
        }
    }
}

} // namespace clrscope::formats::etl
