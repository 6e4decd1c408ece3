#pragma once

#include "base/memory.h"
#include "base/vec.h"

#include <string_view>

namespace clrscope {

inline Bytes bytes_of(std::string_view text) {
    return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

template <class T> Bytes bytes_of_items(std::span<T> items) {
    return {reinterpret_cast<const uint8_t*>(items.data()), items.size_bytes()};
}

inline std::string_view text_of(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Reads little-endian and LEB128 values. A read past the end gives zero and marks the reader as
// failed for good, so a parser can check once, after a group of reads.
class ByteReader {
public:
    explicit ByteReader(Bytes bytes) : bytes_(bytes) {}

    bool ok() const { return ok_; }
    void fail() {
        ok_ = false;
        at_ = bytes_.size();
    }
    size_t position() const { return at_; }
    size_t remaining() const { return bytes_.size() - at_; }
    bool at_end() const { return at_ == bytes_.size(); }
    uint8_t peek() const { return at_end() ? 0 : bytes_[at_]; }

    Bytes take(uint64_t count) {
        if (count > remaining()) {
            fail();
            return {};
        }
        at_ += count;
        return bytes_.subspan(at_ - count, count);
    }

    template <class T> T fixed() {
        T value{};
        if (const Bytes bytes = take(sizeof value); !bytes.empty()) {
            std::memcpy(&value, bytes.data(), sizeof value);
        }
        return value;
    }

    uint8_t byte() { return fixed<uint8_t>(); }

    uint64_t varint() {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64 && at_ < bytes_.size(); shift += 7) {
            const uint8_t next = bytes_[at_++];
            value |= uint64_t{next & 0x7FU} << shift;
            if (next < 0x80) {
                return value;
            }
        }
        fail();
        return 0;
    }

    uint32_t varint32() {
        const uint64_t value = varint();
        if (value > UINT32_MAX) {
            fail();
            return 0;
        }
        return static_cast<uint32_t>(value);
    }

    // The sign is in bit 0.
    int64_t zigzag() {
        const uint64_t value = varint();
        return static_cast<int64_t>((value >> 1U) ^ (0 - (value & 1U)));
    }

    // A count of items that take at least a byte each, so it cannot exceed what is left.
    size_t count() {
        const uint64_t value = varint();
        if (value > remaining()) {
            fail();
            return 0;
        }
        return value;
    }

    Bytes blob() { return take(varint()); }
    std::string_view text() { return text_of(blob()); }

    std::string_view zero_terminated() {
        const Bytes rest = bytes_.subspan(at_);
        const std::string_view text = text_of(take(std::ranges::find(rest, 0) - rest.begin()));
        take(1);
        return text;
    }

private:
    Bytes bytes_;
    size_t at_ = 0;
    bool ok_ = true;
};

// The counterpart of ByteReader. A failed allocation marks the writer as failed for good.
class ByteWriter {
public:
    bool ok() const { return ok_; }
    size_t size() const { return bytes_.size(); }
    Bytes bytes() const { return {bytes_.data(), bytes_.size()}; }
    void shrink(size_t size) { bytes_.shrink(size); }
    void clear() { bytes_.clear(); }

    void drop_front(size_t count) {
        std::copy(bytes_.begin() + count, bytes_.end(), bytes_.begin());
        bytes_.shrink(bytes_.size() - count);
    }

    void raw(Bytes bytes) { ok_ = bytes_.append(bytes) && ok_; }

    template <class T> void fixed(const T& value) {
        raw({reinterpret_cast<const uint8_t*>(&value), sizeof value});
    }

    template <class T> void patch(size_t position, const T& value) {
        if (position + sizeof value <= bytes_.size()) {
            std::memcpy(bytes_.data() + position, &value, sizeof value);
        }
    }

    void varint(uint64_t value) {
        constexpr size_t kLongest = 10;
        size_t at = bytes_.size();
        if (!bytes_.resize(at + kLongest)) {
            ok_ = false;
            return;
        }
        uint8_t* const out = bytes_.data(); // a local, which the stores cannot alias
        for (; value >= 0x80; value >>= 7U) {
            out[at++] = static_cast<uint8_t>(value | 0x80U);
        }
        out[at++] = static_cast<uint8_t>(value);
        bytes_.shrink(at);
    }

    void zigzag(int64_t value) {
        varint((static_cast<uint64_t>(value) << 1U) ^ (value < 0 ? UINT64_MAX : 0));
    }

    void blob(Bytes bytes) {
        varint(bytes.size());
        raw(bytes);
    }

    void text(std::string_view text) { blob(bytes_of(text)); }

private:
    Vec<uint8_t> bytes_;
    bool ok_ = true;
};

} // namespace clrscope
