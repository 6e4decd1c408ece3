#include "clr/rich_debug_info.h"

#include "clr/pe_image.h"

namespace clrscope::clr {
namespace {

constexpr uint32_t kLargestStream = 4U << 20U;
constexpr uint32_t kFirstIlOffset = static_cast<uint32_t>(-2);

// Half bytes, the low one first.
class NibbleReader {
public:
    explicit NibbleReader(Bytes bytes) : bytes_(bytes) {}

    bool ok() const { return at_ <= bytes_.size() * 2; }
    size_t bytes_read() const { return (at_ + 1) / 2; }
    bool at_last_byte() const { return bytes_read() == bytes_.size(); }

    // Three bits a nibble, high bits first; the fourth bit asks for more.
    uint32_t number() {
        uint32_t value = 0;
        uint32_t next = 8;
        while (next >= 8) {
            next = nibble();
            value = (value << 3U) | (next & 7U);
        }
        return value;
    }

    // Adds a signed difference, whose sign is in bit 0.
    uint32_t step(uint32_t& value) {
        const uint32_t coded = number();
        value += (coded & 1U) != 0 ? 0 - (coded >> 1U) : coded >> 1U;
        return value;
    }

    uint64_t pointer() {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 4) {
            value |= uint64_t{nibble()} << shift;
        }
        return value;
    }

private:
    uint32_t nibble() {
        const size_t at = at_++;
        return at / 2 < bytes_.size() ? (bytes_[at / 2] >> (at % 2 * 4)) & 0xFU : 0;
    }

    Bytes bytes_;
    size_t at_ = 0;
};

// It follows a byte of flags and its size. Other flags mean no tree, or unoptimised code.
Region stream_after_flags(Bytes head, Address start) {
    constexpr uint8_t kOnlyRichInfoFollows = 2;
    ByteReader reader(head);
    const uint8_t flags = reader.byte();
    const auto size = reader.fixed<uint32_t>();
    return {start + reader.position(), flags == kOnlyRichInfoFollows ? size : 0};
}

// After a zero come the sizes of six parts. The fourth is of unoptimised code, and the fifth is it.
Region stream_among_parts(Bytes head, Address start) {
    NibbleReader reader(head);
    const bool has_all_parts = reader.number() == 0;
    std::array<uint32_t, 6> sizes{};
    for (uint32_t& size : sizes) {
        size = reader.number();
    }
    return {start + reader.bytes_read() + sizes[0] + sizes[1] + sizes[2],
            has_all_parts && reader.ok() && sizes[3] == 0 ? sizes[4] : 0};
}

} // namespace

bool decode_rich_debug_info(Bytes stream, FunctionId function, RichDebugInfo& out) {
    NibbleReader reader(stream);
    const uint32_t node_count = reader.number();
    const uint32_t mapping_count = reader.number();
    if (node_count == 0 || node_count > stream.size() || mapping_count > stream.size() ||
        !out.nodes.resize(node_count) || !out.mappings.resize(mapping_count)) {
        return false;
    }
    bool valid = true;
    InlineNode node{0, kFirstIlOffset, 0, 0};
    for (InlineNode& slot : out.nodes) {
        node.function = reader.pointer();
        reader.step(node.call_il_offset);
        valid = reader.step(node.child) < node_count && valid;
        valid = reader.step(node.sibling) < node_count && valid;
        slot = node;
    }
    InlineMapping mapping{0, 0, kFirstIlOffset};
    for (InlineMapping& slot : out.mappings) {
        mapping.native_offset += reader.number();
        valid = reader.step(mapping.node) < node_count && valid;
        reader.step(mapping.il_offset);
        reader.number(); // why the JIT made this boundary
        slot = mapping;
    }
    return valid && reader.ok() && reader.at_last_byte() && out.nodes[0].function == function;
}

bool read_rich_debug_info(Memory& memory, const Version& runtime, Address debug_info,
                          FunctionId function, RichDebugInfo& out) {
    std::array<uint8_t, 32> room{};
    const Bytes head = Bytes(room).first(debug_info != 0 ? memory.read_some(debug_info, room) : 0);
    const Region found = runtime.has_debug_info_in_parts ? stream_among_parts(head, debug_info)
                                                         : stream_after_flags(head, debug_info);
    Vec<uint8_t> stream;
    return found.size != 0 && found.size <= kLargestStream && stream.resize(found.size) &&
           memory.read(found.address, stream.data(), found.size) &&
           decode_rich_debug_info(stream, function, out);
}

} // namespace clrscope::clr
