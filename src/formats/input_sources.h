#pragma once

// The layers that an Input reads through.

#include "formats/input.h"
#include "os/files.h"
#include "support/error.h"
#include "support/text.h"

#include <minizip/unzip.h>
#include <zlib.h>
#include <zstd.h>

#include <bit>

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

constexpr size_t kPiece = size_t{64} << 10U;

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

// The archive's only file, or its only trace or heap.
class Zip final : public Input::Source {
public:
    explicit Zip(const std::string& path) : path_(path) {
        const Fd file = os::open_regular_file(path);
        archive_.reset(file ? unzOpen64(os::path_through(file).c_str()) : nullptr);
        if (!archive_) {
            fail("{} is a zip archive that is {}.", path,
                 file ? "cut off or damaged. Copy it again" : "not in a plain file. Save it first");
        }
        if (unzLocateFile(archive_.get(), choose_entry().c_str(), 1) != UNZ_OK ||
            unzOpenCurrentFile(archive_.get()) != UNZ_OK) {
            reject();
        }
    }

    size_t read_some(std::span<uint8_t> out) override {
        const int got =
            is_closed_ ? 0
                       : unzReadCurrentFile(archive_.get(), out.data(),
                                            static_cast<unsigned>(std::min(out.size(), kPiece)));
        // Closing it compares the checksum.
        if (got < 0 || (got == 0 && !std::exchange(is_closed_, true) &&
                        unzCloseCurrentFile(archive_.get()) != UNZ_OK)) {
            reject();
        }
        return static_cast<size_t>(got);
    }

private:
    [[noreturn]] void reject() const {
        fail("{} is a zip archive that is damaged, has a password, or is packed in an unusual way. "
             "Unpack it first.",
             path_);
    }

    std::string choose_entry() {
        std::vector<std::string> names;
        for (int result = unzGoToFirstFile(archive_.get()); result == UNZ_OK;
             result = unzGoToNextFile(archive_.get())) {
            std::array<char, 256> name{};
            unzGetCurrentFileInfo64(archive_.get(), nullptr, name.data(), name.size() - 1, nullptr,
                                    0, nullptr, 0);
            if (const std::string_view own = name.data();
                !own.ends_with('/') && !own.starts_with("__MACOSX/")) {
                names.emplace_back(own);
            }
        }
        const auto is_data = [](const std::string& name) {
            return std::ranges::any_of(
                std::array{".nettrace", ".gcdump", ".clrscope"},
                [lower = to_lower(name)](const char* end) { return lower.ends_with(end); });
        };
        if (std::ranges::count_if(names, is_data) == 1) {
            return *std::ranges::find_if(names, is_data);
        }
        if (names.size() != 1) {
            fail("{} is a zip archive of {}. Unpack it, and name the one to read.", path_,
                 counted(names.size(), "file"));
        }
        return names[0];
    }

    std::string path_;
    std::unique_ptr<void, decltype(&unzClose)> archive_{nullptr, unzClose};
    bool is_closed_ = false;
};

} // namespace clrscope::formats
