#include "formats/recording_layout.h"

#include <zlib.h>

#include <bit>

namespace clrscope::formats::recording {

uint32_t checksum_of(Bytes bytes) {
    return static_cast<uint32_t>(crc32_z(0, bytes.data(), bytes.size()));
}

uint32_t checksum_of(const ChunkHeader& header) {
    const auto bytes = std::bit_cast<std::array<uint8_t, sizeof header>>(header);
    return checksum_of(Bytes(bytes).subspan(sizeof header.header_checksum));
}

} // namespace clrscope::formats::recording
