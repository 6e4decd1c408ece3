#include "formats/archive.h"
#include "formats/etl/files.h"
#include "formats/input_sources.h"
#include "support/error.h"

namespace clrscope::formats {
namespace {

constexpr size_t kLeastRead = size_t{256} << 10U;
// A pprof file is packed itself, and may be in an archive.
constexpr int kMostLayers = 3;

SourcePointer source_of_file(const std::string& path) {
    Fd file = os::open_for_reading(path);
    if (!file) {
        fail("cannot open {}: {}.", path, errno_text());
    }
    return std::make_unique<FileSource>(std::move(file), path);
}

// Its only file, or its only trace or heap. Nothing if it has the files of an ETW trace.
std::optional<size_t> entry_to_read(const Archive& archive) {
    const std::vector<std::string>& names = archive.names();
    const auto is_data = [](const std::string& name) {
        const std::string lower = to_lower(name);
        return lower.ends_with(".nettrace") || lower.ends_with(".gcdump") ||
               lower.ends_with(".clrscope");
    };
    if (std::ranges::count_if(names, is_data) == 1) {
        return std::ranges::find_if(names, is_data) - names.begin();
    }
    if (!etl::traces_in(archive).empty()) {
        return std::nullopt;
    }
    if (names.size() != 1) {
        fail("{} is an archive of {}. Unpack it, and name the one to read.", archive.path(),
             counted(names.size(), "file"));
    }
    return 0;
}

// What has been read ahead, and then the rest.
class Resumed final : public Input::Source {
public:
    Resumed(Bytes ahead, SourcePointer rest)
        : bytes_(ahead.begin(), ahead.end()), ahead_(bytes_), rest_(std::move(rest)) {}

    size_t read_some(std::span<uint8_t> out) override {
        if (ahead_.at_end()) {
            return rest_->read_some(out);
        }
        const Bytes part = ahead_.take(std::min(out.size(), ahead_.remaining()));
        std::ranges::copy(part, out.begin());
        return part.size();
    }

private:
    std::vector<uint8_t> bytes_;
    ByteReader ahead_;
    SourcePointer rest_;
};

} // namespace

Input::Input(const std::string& path) : path_(path), source_(source_of_file(path)) {
    constexpr size_t kLongestMagic = 8;
    archive_ = Archive::of(path, text_of(peek(kLongestMagic)));
    if (archive_) {
        SourcePointer file = rest();
        const auto entry = entry_to_read(*archive_);
        source_ = entry ? archive_->open(*entry) : std::move(file);
    }
    for (int layer = archive_ ? 1 : 0; layer < kMostLayers; ++layer) {
        const std::string_view start = text_of(peek(4));
        if (start.starts_with("\x1F\x8B")) {
            source_ = std::make_unique<Gzip>(rest(), path, is_cut_);
        } else if (start == "\x28\xB5\x2F\xFD") {
            source_ = std::make_unique<Zstd>(rest(), path, is_cut_);
        }
    }
}

Input::Input(std::string path, SourcePointer source)
    : path_(std::move(path)), source_(std::move(source)) {}

Input::~Input() = default;

SourcePointer Input::rest() {
    const Bytes ahead = Bytes(buffer_).subspan(start_, end_ - start_);
    start_ = end_ = 0;
    return std::make_unique<Resumed>(ahead, std::move(source_));
}

Bytes Input::peek(size_t size) {
    if (end_ - start_ < size && start_ != 0) {
        std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
        end_ -= std::exchange(start_, 0);
    }
    while (end_ - start_ < size) {
        if (end_ == buffer_.size()) {
            buffer_.resize(std::max(2 * end_, kLeastRead));
        }
        const size_t got = source_->read_some(std::span(buffer_).subspan(end_));
        if (got == 0) {
            break;
        }
        end_ += got;
    }
    return Bytes(buffer_).subspan(start_, std::min(size, end_ - start_));
}

Bytes Input::take(size_t size) {
    const Bytes bytes = peek(size);
    start_ += bytes.size();
    position_ += bytes.size();
    return bytes;
}

void Input::read_as_text() {
    const std::string_view start = text_of(peek(3));
    if (start == "\xEF\xBB\xBF") {
        take(3);
    } else if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
        const auto order = start[0] == '\xFF' ? std::endian::little : std::endian::big;
        take(2);
        source_ = std::make_unique<Utf16>(rest(), path_, is_cut_, order);
    }
}

} // namespace clrscope::formats
