#pragma once

#include "base/bytes.h"

namespace clrscope::unwind {

inline int64_t read_sleb(ByteReader& reader) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        const uint8_t next = reader.byte();
        value |= uint64_t{next & 0x7FU} << shift;
        shift += 7;
        if (next < 0x80) {
            const bool negative = shift < 64 && (next & 0x40U) != 0;
            return static_cast<int64_t>(negative ? value | (UINT64_MAX << shift) : value);
        }
    }
    reader.fail();
    return 0;
}

// A pointer in one of the DW_EH_PE encodings. `start` is the address of the reader's first byte.
inline Address read_pointer(ByteReader& reader, uint8_t encoding, Address start) {
    constexpr uint8_t kRelativeToItself = 0x10;
    const Address base = (encoding & 0x70U) == kRelativeToItself ? start + reader.position() : 0;
    switch (encoding & 0xFU) {
    case 0x0:
    case 0x4:
    case 0xC:
        return base + reader.fixed<uint64_t>();
    case 0x1:
        return base + reader.varint();
    case 0x2:
        return base + reader.fixed<uint16_t>();
    case 0x3:
        return base + reader.fixed<uint32_t>();
    case 0x9:
        return base + static_cast<uint64_t>(read_sleb(reader));
    case 0xA:
        return base + static_cast<uint64_t>(reader.fixed<int16_t>());
    case 0xB:
        return base + static_cast<uint64_t>(reader.fixed<int32_t>());
    default:
        reader.fail();
        return 0;
    }
}

} // namespace clrscope::unwind
