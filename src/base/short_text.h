#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace clrscope {

// Zero-terminated UTF-8 text in a fixed space. What does not fit is cut off.
template <size_t Capacity> class ShortText {
public:
    std::string_view view() const { return {chars_.data(), size_}; }
    const char* c_str() const { return chars_.data(); }
    bool empty() const { return size_ == 0; }
    bool full() const { return size_ == Capacity; }

    void clear() {
        size_ = 0;
        chars_[0] = '\0';
    }

    ShortText& append(std::string_view text) {
        const size_t count = std::min(text.size(), Capacity - size_);
        std::copy_n(text.begin(), count, chars_.data() + size_);
        size_ += count;
        chars_[size_] = '\0';
        return *this;
    }

    ShortText& append_number(uint64_t number) {
        std::array<char, 20> digits{};
        size_t first = digits.size();
        do {
            digits[--first] = static_cast<char>('0' + number % 10);
            number /= 10;
        } while (number != 0);
        return append({digits.data() + first, digits.size() - first});
    }

    // Stops at a zero. A lone surrogate becomes U+FFFD.
    ShortText& append_utf16(std::u16string_view text) {
        for (size_t at = 0; at < text.size() && text[at] != 0; ++at) {
            uint32_t point = text[at];
            if (point >> 10U == 0x36 && at + 1 < text.size() && text[at + 1] >> 10U == 0x37) {
                point = 0x10000 + ((point & 0x3FFU) << 10U) + (text[++at] & 0x3FFU);
            } else if (point >> 11U == 0x1B) {
                point = 0xFFFD;
            }
            if (!append_point(point)) {
                break;
            }
        }
        return *this;
    }

private:
    bool append_point(uint32_t point) {
        constexpr std::array<uint32_t, 3> kLimits{0x80, 0x800, 0x10000};
        constexpr std::array<uint32_t, 4> kLeads{0x00, 0xC0, 0xE0, 0xF0};
        const auto extra =
            static_cast<size_t>(std::ranges::upper_bound(kLimits, point) - kLimits.begin());
        if (size_ + extra + 1 > Capacity) {
            return false;
        }
        std::array<char, 4> units{};
        for (size_t index = extra; index > 0; --index, point >>= 6U) {
            units[index] = static_cast<char>(0x80U | (point & 0x3FU));
        }
        units[0] = static_cast<char>(kLeads[extra] | point);
        append({units.data(), extra + 1});
        return true;
    }

    std::array<char, Capacity + 1> chars_{};
    size_t size_ = 0;
};

// The number that the text starts with, after blanks and any "0x", or zero. Unlike strtoull, it
// does not bind to a version of glibc.
inline uint64_t leading_number(std::string_view text, int base = 10) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    text.remove_prefix(base == 16 && text.starts_with("0x") ? 2 : 0);
    uint64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number, base);
    return number;
}

// Any but an absolute path of Linux may be of Windows.
inline std::string_view base_name(std::string_view path) {
    path.remove_prefix(path.find_last_of(path.starts_with('/') ? "/" : "/\\") + 1);
    return path;
}

} // namespace clrscope
