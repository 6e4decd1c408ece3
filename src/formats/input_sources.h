#pragma once

// The layers that an Input reads through.

#include "base/system.h"
#include "formats/input.h"
#include "os/files.h"
#include "support/error.h"
#include "support/text.h"

#include <zlib.h>
#include <zstd.h>

#include <bit>

namespace clrscope::formats {

using SourcePointer = std::unique_ptr<Input::Source>;

constexpr size_t kPiece = size_t{64} << 10U;

class FileSource final : public Input::Source {
public:
    // `path` is for messages.
    FileSource(Fd file, std::string path) : path_(std::move(path)), file_(std::move(file)) {}

    size_t read_some(std::span<uint8_t> out) override {
        while (true) {
            if (const ssize_t got = read(file_.get(), out.data(), out.size()); got >= 0) {
                // A recording can grow, and under Wine only a seek undoes the end of a file.
                if (kIsWindows && got == 0) {
                    lseek(file_.get(), 0, SEEK_CUR);
                }
                return static_cast<size_t>(got);
            }
            if (errno != EINTR) {
                fail("cannot read {}: {}.", path_, errno_text());
            }
        }
    }

private:
    std::string path_;
    Fd file_;
};

// Feeds a library that turns one stream into another. `path` is for messages. `is_cut` is set if
// the stream ends too early.
class Decoder : public Input::Source {
public:
    Decoder(SourcePointer from, std::string path, bool& is_cut)
        : from_(std::move(from)), path_(std::move(path)), is_cut_(&is_cut) {}

    size_t read_some(std::span<uint8_t> out) final {
        for (out = out.first(std::min(out.size(), kPiece));;) {
            const Step step = decode(waiting_, out);
            waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<long>(step.read));
            is_whole_ = step.read + step.written != 0 ? step.is_whole : is_whole_;
            if (step.written != 0) {
                return step.written;
            }
            if (step.read == 0 && !refill()) {
                *is_cut_ = *is_cut_ || !is_whole_;
                return 0;
            }
        }
    }

protected:
    struct Step {
        size_t read;
        size_t written;
        bool is_whole; // it could end here
    };

    virtual Step decode(std::span<uint8_t> in, std::span<uint8_t> out) = 0;

    [[noreturn]] void reject(std::string_view what) const {
        fail("{} is damaged: its {} cannot be decoded. Copy it again, as binary.", path_, what);
    }

private:
    bool refill() {
        const size_t kept = waiting_.size();
        waiting_.resize(kept + kPiece);
        waiting_.resize(kept + from_->read_some(std::span(waiting_).subspan(kept)));
        return waiting_.size() != kept;
    }

    SourcePointer from_;
    std::string path_;
    bool* is_cut_;
    std::vector<uint8_t> waiting_;
    bool is_whole_ = false;
};

class Gzip final : public Decoder {
public:
    using Decoder::Decoder;
    ~Gzip() override { inflateEnd(&stream_); }

private:
    Step decode(std::span<uint8_t> in, std::span<uint8_t> out) override {
        constexpr int kWithHeader = 16 + MAX_WBITS;
        if (stream_.state == nullptr && inflateInit2(&stream_, kWithHeader) != Z_OK) {
            throw std::bad_alloc();
        }
        stream_.next_in = in.data();
        stream_.avail_in = static_cast<uInt>(in.size());
        stream_.next_out = out.data();
        stream_.avail_out = static_cast<uInt>(out.size());
        const int result = inflate(&stream_, Z_NO_FLUSH);
        if (result == Z_STREAM_END) {
            inflateReset(&stream_); // another may follow
        } else if (result != Z_OK && result != Z_BUF_ERROR) {
            reject("gzip stream");
        }
        return {in.size() - stream_.avail_in, out.size() - stream_.avail_out,
                result == Z_STREAM_END};
    }

    z_stream stream_{};
};

class Zstd final : public Decoder {
public:
    using Decoder::Decoder;
    ~Zstd() override { ZSTD_freeDStream(stream_); }

private:
    Step decode(std::span<uint8_t> in, std::span<uint8_t> out) override {
        ZSTD_inBuffer from{in.data(), in.size(), 0};
        ZSTD_outBuffer to{out.data(), out.size(), 0};
        const size_t result = ZSTD_decompressStream(stream_, &to, &from);
        if (ZSTD_isError(result) != 0) {
            reject("zstd stream");
        }
        return {from.pos, to.pos, result == 0};
    }

    ZSTD_DStream* stream_ = ZSTD_createDStream();
};

// Not with iconv, which needs the host's glibc modules that the tarball cannot load.
class Utf16 final : public Decoder {
public:
    Utf16(SourcePointer from, std::string path, bool& is_cut, std::endian order)
        : Decoder(std::move(from), std::move(path), is_cut),
          high_byte_(order == std::endian::little ? 1 : 0) {}

private:
    // A character may not fit in what is left of the reader's buffer.
    Step decode(std::span<uint8_t> in, std::span<uint8_t> out) override {
        std::u16string units(text_.empty() ? in.size() / 2 : 0, u'\0');
        for (size_t at = 0; at < units.size(); ++at) {
            units[at] =
                static_cast<char16_t>(in[2 * at + high_byte_] << 8U | in[2 * at + 1 - high_byte_]);
        }
        // The first half of a pair waits for the second.
        units.resize(units.size() - (!units.empty() && units.back() >> 10U == 0x36 ? 1 : 0));
        text_ += to_utf8(units);
        const size_t written = text_.copy(reinterpret_cast<char*>(out.data()), out.size());
        text_.erase(0, written);
        return {2 * units.size(), written, true};
    }

    size_t high_byte_;
    std::string text_;
};

} // namespace clrscope::formats
