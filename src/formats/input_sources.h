#pragma once

// The layers that an Input reads through.

#include "base/fd.h"
#include "formats/input.h"

namespace clrscope::formats {

class Input::Source {
public:
    Source() = default;
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    virtual ~Source() = default;

    // Zero only at the end.
    virtual size_t read_some(std::span<uint8_t> out) = 0;
};

using SourcePointer = std::unique_ptr<Input::Source>;

// `path` is for messages. `is_cut` is set if the stream ends too early.
SourcePointer gzip_source(SourcePointer packed, const std::string& path, bool& is_cut);
SourcePointer zstd_source(SourcePointer packed, const std::string& path, bool& is_cut);
// It must start with a byte order mark.
SourcePointer utf16_source(SourcePointer text, const std::string& path, bool& is_cut);
// The archive's only file, or its only trace or heap.
SourcePointer zip_source(const std::string& path);

} // namespace clrscope::formats
