#pragma once

#include "base/bytes.h"

#include <memory>
#include <string>
#include <vector>

namespace clrscope::formats {

class Archive;

// The bytes of a file in their order, so that a pipe will do. What gzip, zstd or zip has packed is
// unpacked on the way.
class Input {
public:
    class Source {
    public:
        Source() = default;
        Source(const Source&) = delete;
        Source& operator=(const Source&) = delete;
        virtual ~Source() = default;

        // Zero only at the end.
        virtual size_t read_some(std::span<uint8_t> out) = 0;
    };

    explicit Input(const std::string& path);
    // `path` is for messages.
    Input(std::string path, std::unique_ptr<Source> source);
    ~Input();

    const std::string& path() const { return path_; }
    // Null unless the file is one.
    Archive* archive() const { return archive_.get(); }
    uint64_t position() const { return position_; }

    // Both are shorter only at the end of the file, and valid until the next call. Memory is spent
    // on the bytes that come, so the size may be one that the file claims.
    Bytes peek(size_t size);
    Bytes take(size_t size);

    // From here on, text in UTF-16 is given in UTF-8, and none has a byte order mark.
    void read_as_text();
    // It was packed, and the packed stream stops before its end.
    bool is_cut() const { return is_cut_; }

private:
    std::unique_ptr<Source> rest();

    std::string path_;
    std::unique_ptr<Archive> archive_;
    std::unique_ptr<Source> source_;
    std::vector<uint8_t> buffer_;
    size_t start_ = 0;
    size_t end_ = 0;
    uint64_t position_ = 0;
    bool is_cut_ = false;
};

} // namespace clrscope::formats
