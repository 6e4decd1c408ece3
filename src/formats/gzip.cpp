#include "formats/gzip.h"

#include <zlib.h>

#include <memory>

namespace clrscope::formats {

std::string gzip(std::string_view plain) {
    constexpr int kWithHeader = 16 + MAX_WBITS;
    constexpr int kMemoryLevel = 8;
    z_stream stream{};
    if (plain.size() > INT32_MAX || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kWithHeader,
                                                 kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
        throw std::bad_alloc();
    }
    const std::unique_ptr<z_stream, decltype(&deflateEnd)> guard(&stream, deflateEnd);
    std::string packed(deflateBound(&stream, plain.size()), '\0');
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): zlib only reads it
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(plain.data()));
    stream.avail_in = static_cast<uInt>(plain.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    deflate(&stream, Z_FINISH); // it fits, so it cannot fail
    packed.resize(stream.total_out);
    return packed;
}

} // namespace clrscope::formats
