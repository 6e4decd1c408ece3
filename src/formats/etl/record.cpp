#include "formats/etl/record.h"

#include "formats/etl/classic_events.h"

#include <algorithm>

namespace clrscope::formats::etl {
namespace {

enum class Header : uint8_t {
    System32 = 1,
    System64,
    Compact32,
    Compact64,
    Full32 = 10,
    Instance32,
    PerfInfo32 = 16,
    PerfInfo64,
    Event32,
    Event64,
    Full64,
    Instance64,
};

constexpr size_t kAlignment = 8;

struct ItemHead {
    uint16_t whole_size;
    Item type;
    uint16_t has_next;
    uint16_t size;
};

void set_classic(Record& record, uint8_t group, uint8_t opcode) {
    record.opcode = opcode;
    // The kernel puts the load of an image into the group of processes.
    constexpr uint16_t kImageLoadOfProcess = 0x030A;
    const auto both = static_cast<uint16_t>(group << 8U | opcode);
    record.classic = both == kImageLoadOfProcess ? Classic::ImageLoad : Classic{both};
}

void read_origin(ByteReader& in, Record& record) {
    record.tid = in.fixed<uint32_t>();
    record.pid = in.fixed<uint32_t>();
    record.ticks = in.fixed<uint64_t>();
}

void read_kernel_header(ByteReader& in, Header header, uint16_t version, Record& record) {
    in.fixed<uint16_t>(); // the size
    const auto [opcode, group] = in.fixed<std::array<uint8_t, 2>>();
    set_classic(record, group, opcode);
    record.version = static_cast<uint8_t>(version);
    if (header >= Header::PerfInfo32) {
        record.ticks = in.fixed<uint64_t>();
    } else {
        read_origin(in, record);
        in.take(header <= Header::System64 ? sizeof(uint64_t) : 0); // the thread's CPU times
    }
    // The processor's counters, and the index of a precise sample.
    in.take(((version >> 8U & 7U) + (version >> 15U)) * sizeof(uint64_t));
}

void read_full_header(ByteReader& in, Header header, Record& record) {
    const auto [opcode, level, version, high_version] = in.fixed<std::array<uint8_t, 4>>();
    record.version = version;
    read_origin(in, record);
    record.provider = in.fixed<clr::Guid>();
    set_classic(record, group_of(record.provider), opcode);
    const bool has_instance = header == Header::Instance32 || header == Header::Instance64;
    in.take(sizeof(uint64_t) + (has_instance ? sizeof(uint64_t) + sizeof(clr::Guid) : 0));
}

void read_event_header(ByteReader& in, Record& record) {
    constexpr uint16_t kHasItems = 0x1;
    constexpr uint16_t kIsClassic = 0x100;
    const auto flags = in.fixed<uint16_t>();
    in.fixed<uint16_t>(); // how it is described
    read_origin(in, record);
    record.provider = in.fixed<clr::Guid>();
    record.id = in.fixed<uint16_t>();
    const auto [version, channel, level, opcode] = in.fixed<std::array<uint8_t, 4>>();
    record.version = version;
    record.opcode = opcode;
    in.take(sizeof(uint16_t) + 2 * sizeof(uint64_t) + sizeof(clr::Guid)); // task to activity
    if ((flags & kIsClassic) != 0) {
        set_classic(record, group_of(record.provider), opcode);
    }
    ByteReader items = in;
    for (bool has_next = (flags & kHasItems) != 0; has_next && in.ok();) {
        const auto head = in.fixed<ItemHead>();
        in.take(head.whole_size >= sizeof head + head.size ? head.whole_size - sizeof head
                                                           : UINT64_MAX);
        has_next = (head.has_next & 1U) != 0;
    }
    record.items = items.take(in.position() - items.position());
}

// False for a header that it does not know.
bool read_header(ByteReader& in, Record& record) {
    using enum Header;
    const auto first = in.fixed<uint16_t>();
    const auto header = in.fixed<Header>();
    in.byte(); // flags
    const bool is_narrow =
        std::ranges::count(std::array{System32, Compact32, Full32, Instance32, PerfInfo32, Event32},
                           header) != 0;
    record.pointer_size = is_narrow ? sizeof(uint32_t) : sizeof(uint64_t);
    switch (header) {
    case System32:
    case System64:
    case Compact32:
    case Compact64:
    case PerfInfo32:
    case PerfInfo64:
        read_kernel_header(in, header, first, record);
        return true;
    case Full32:
    case Full64:
    case Instance32:
    case Instance64:
        read_full_header(in, header, record);
        return true;
    case Event32:
    case Event64:
        read_event_header(in, record);
        return true;
    }
    return false;
}

} // namespace

Bytes Record::item(Item wanted) const {
    for (ByteReader in(items); !in.at_end();) {
        const auto head = in.fixed<ItemHead>();
        if (const Bytes bytes = in.take(head.whole_size - sizeof head); head.type == wanted) {
            return bytes.first(head.size);
        }
    }
    return {};
}

bool read_records(Bytes buffer, std::vector<Record>& out) {
    // A message of WPP cannot be read without its program's own tables.
    constexpr uint8_t kOfMessage = 0x90;
    constexpr uint8_t kOfEvent = 0xC0;
    while (buffer.size() >= kAlignment && ByteReader(buffer).fixed<uint32_t>() != UINT32_MAX) {
        const auto [first, marker, third] = ByteReader(buffer).fixed<std::array<uint16_t, 3>>();
        const auto header = static_cast<Header>(marker);
        const bool is_message = (marker >> 8U & 0xD0U) == kOfMessage;
        const bool is_of_kernel =
            !is_message && (header <= Header::Compact64 || header == Header::PerfInfo32 ||
                            header == Header::PerfInfo64);
        const size_t size = is_of_kernel ? third : first;
        if (size < kAlignment || size > buffer.size()) {
            return false;
        }
        if (!is_message) {
            ByteReader in(buffer.first(size));
            Record record;
            if ((marker >> 8U & kOfEvent) != kOfEvent || !read_header(in, record) || !in.ok()) {
                return false;
            }
            record.payload = in.take(in.remaining());
            out.push_back(record);
        }
        buffer = buffer.subspan(
            std::min((size + kAlignment - 1) / kAlignment * kAlignment, buffer.size()));
    }
    return true;
}

} // namespace clrscope::formats::etl
