#include "unwind/eh_frame.h"

#include "unwind/cfi_program.h"
#include "unwind/dwarf_reader.h"

#include <array>

namespace clrscope::unwind {
namespace {

constexpr uint32_t kLargestEntry = 1U << 20U;
// Pairs of 32-bit offsets from the header: the only table that linkers write.
constexpr uint8_t kTableEncoding = 0x3B;

struct CommonEntry {
    CfiFactors factors;
    uint8_t pointer_encoding = 0;
    bool has_extra_data = false;
    bool signal_frame = false;
    Bytes program;
};

std::optional<Address> find_entry(Memory& memory, Address header, Address pc) {
    std::array<uint8_t, 24> head{};
    ByteReader reader(Bytes(head).first(memory.read_some(header, head)));
    const auto [version, frame_encoding, count_encoding, table_encoding] =
        reader.fixed<std::array<uint8_t, 4>>();
    read_pointer(reader, frame_encoding, header);
    uint64_t high = read_pointer(reader, count_encoding, header);
    if (!reader.ok() || version != 1 || table_encoding != kTableEncoding) {
        return std::nullopt;
    }
    const Address table = header + reader.position();
    std::optional<Address> found;
    for (uint64_t low = 0; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        const auto row = memory.get<std::array<int32_t, 2>>(table + middle * 8);
        if (!row) {
            return std::nullopt;
        }
        if (header + static_cast<uint64_t>((*row)[0]) <= pc) {
            found = header + static_cast<uint64_t>((*row)[1]);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

// Copies what follows the entry's length.
bool load_entry(Memory& memory, Address address, Vec<uint8_t>& out) {
    const uint32_t length = memory.get<uint32_t>(address).value_or(0);
    return length != 0 && length <= kLargestEntry && out.resize(length) &&
           memory.read(address + 4, out.data(), length);
}

std::optional<CommonEntry> parse_common_entry(Bytes bytes) {
    ByteReader reader(bytes);
    CommonEntry entry;
    reader.take(5); // id and version
    const std::string_view augmentation = reader.zero_terminated();
    entry.factors.code = reader.varint();
    entry.factors.data = read_sleb(reader);
    reader.varint(); // the return address column, which is that of the processor
    entry.has_extra_data = augmentation.starts_with('z');
    ByteReader extra(entry.has_extra_data ? reader.blob() : Bytes{});
    for (const char letter : augmentation) {
        if (letter == 'R') {
            entry.pointer_encoding = extra.byte();
        } else if (letter == 'P') {
            read_pointer(extra, extra.byte(), 0);
        } else if (letter == 'L') {
            extra.byte();
        } else if (letter == 'S') {
            entry.signal_frame = true;
        }
    }
    entry.program = reader.take(reader.remaining());
    return reader.ok() && extra.ok() ? std::optional(entry) : std::nullopt;
}

} // namespace

std::optional<NativeFrame> find_native_frame(Memory& memory, Address header, Address pc) {
    const auto address = find_entry(memory, header, pc);
    Vec<uint8_t> entry_bytes;
    Vec<uint8_t> common_bytes;
    if (!address || !load_entry(memory, *address, entry_bytes)) {
        return std::nullopt;
    }
    const Address start = *address + 4;
    ByteReader entry(entry_bytes);
    if (!load_entry(memory, start - entry.fixed<uint32_t>(), common_bytes)) {
        return std::nullopt;
    }
    const auto common = parse_common_entry(common_bytes);
    if (!common) {
        return std::nullopt;
    }
    NativeFrame frame;
    frame.function = read_pointer(entry, common->pointer_encoding, start);
    const uint64_t size = read_pointer(entry, common->pointer_encoding & 0xFU, start);
    if (common->has_extra_data) {
        entry.blob();
    }
    if (!entry.ok() || pc - frame.function >= size) {
        return std::nullopt;
    }
    if (common->signal_frame) {
        frame.rule.kind = Rule::Kind::Signal;
        return frame;
    }
    CfiProgram program(common->factors, frame.function, pc);
    if (program.run_common(common->program) && program.run(entry.take(entry.remaining()))) {
        frame.rule = program.rule();
        frame.pushed_bytes = program.pushed_bytes();
    }
    return frame;
}

} // namespace clrscope::unwind
