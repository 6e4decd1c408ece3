#include "formats/etl/xpress.h"

#include <optional>

namespace clrscope::formats::etl {
namespace {

// Each field says with all ones that a wider one follows. Two matches share the byte of the second.
uint64_t length_of_match(ByteReader& in, uint64_t length, int& spare_half) {
    constexpr uint64_t kShortest = 3;
    if (length != 7) {
        return length + kShortest;
    }
    if (spare_half >= 0) {
        length += static_cast<uint64_t>(std::exchange(spare_half, -1));
    } else {
        const uint8_t both = in.byte();
        spare_half = both >> 4U;
        length += both & 15U;
    }
    if (length != 7 + 15) {
        return length + kShortest;
    }
    if (const uint8_t more = in.byte(); more != 255) {
        return length + more + kShortest;
    }
    const auto whole = in.fixed<uint16_t>();
    return uint64_t{whole != 0 ? whole : in.fixed<uint32_t>()} + kShortest;
}

} // namespace

bool unpack_xpress(Bytes packed, std::span<uint8_t> out) {
    ByteReader in(packed);
    int spare_half = -1;
    uint32_t flags = 0;
    size_t at = 0;
    for (size_t step = 0; at < out.size() && in.ok(); ++step, flags <<= 1U) {
        flags = step % 32 == 0 ? in.fixed<uint32_t>() : flags;
        if (flags >> 31U == 0) {
            out[at++] = in.byte();
            continue;
        }
        const auto match = in.fixed<uint16_t>();
        const size_t distance = (match >> 3U) + size_t{1};
        uint64_t length = length_of_match(in, match & 7U, spare_half);
        if (distance > at || length > out.size() - at) {
            return false;
        }
        // What it copies may be what it has just written, so each piece can be twice the last.
        for (const size_t from = at - distance; length != 0;) {
            const size_t piece = std::min(length, at - from);
            std::memcpy(&out[at], &out[from], piece);
            at += piece;
            length -= piece;
        }
    }
    return in.ok();
}

} // namespace clrscope::formats::etl
