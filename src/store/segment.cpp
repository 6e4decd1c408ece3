#include "store/segment.h"

#include "support/error.h"
#include "support/text.h"

#include <xxhash.h>

namespace clrscope::store {

namespace fs = std::filesystem;

uint64_t hash_of(std::string_view bytes, uint64_t seed) {
    return XXH64(bytes.data(), bytes.size(), seed);
}

Segment Segment::of(const profile::Profile& piece, uint64_t id) {
    const profile::Process& process = *piece.processes.begin();
    const auto unix_time = [&](Nanos time) {
        return (piece.settings.unix_start + time) / kMillisecond * kMillisecond;
    };
    uint64_t series = 0;
    for (const auto& [name, value] : process.labels) {
        series = hash_of(value, hash_of(name, series));
    }
    return {unix_time(process.start), unix_time(process.totals.end), series, id};
}

std::string Segment::file_name() const {
    return fmt::format("{:013}-{:013}-{:016x}-{:016x}.clrscope", from / kMillisecond,
                       to / kMillisecond, series, id);
}

std::optional<Segment> Segment::named(const std::string& file_name) {
    std::vector<std::string> parts = split(fs::path(file_name).stem().string(), '-');
    parts.resize(4);
    const auto number = [&](size_t index, int base) {
        return parse_number(parts[index], base).value_or(0);
    };
    const Segment segment{number(0, 10) * kMillisecond, number(1, 10) * kMillisecond, number(2, 16),
                          number(3, 16)};
    return segment.file_name() == file_name && segment.from <= segment.to ? std::optional(segment)
                                                                          : std::nullopt;
}

// Some file systems tell the blocks only once they are written.
uint64_t disk_size(const fs::path& path) {
    constexpr uint64_t kBlock = 4096;
    std::error_code error;
    const uint64_t size = fs::file_size(path, error);
    return error ? 0 : (size + kBlock - 1) / kBlock * kBlock;
}

void make_folder(const fs::path& path) {
    std::error_code error;
    if (fs::create_directories(path, error)) {
        fs::permissions(path, fs::perms::owner_all, error);
    } else if (error) {
        fail("cannot make the folder {}: {}. Make room, or choose another place with -o.",
             path.string(), error.message());
    }
}

} // namespace clrscope::store
