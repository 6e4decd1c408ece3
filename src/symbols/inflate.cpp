#include "symbols/inflate.h"

#include <zlib.h>

namespace clrscope::symbols {

std::optional<std::string> inflate_raw(Bytes packed, uint32_t size) {
    std::string plain(size, '\0');
    z_stream stream{};
    stream.next_in = packed.data();
    stream.avail_in = static_cast<uInt>(packed.size());
    stream.next_out = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_out = size;
    const bool whole =
        inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&stream);
    return whole ? std::optional(std::move(plain)) : std::nullopt;
}

} // namespace clrscope::symbols
