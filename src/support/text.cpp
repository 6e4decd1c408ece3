#include "support/text.h"

#include "base/short_text.h"
#include "base/system.h"

#include <fnmatch.h>

#include <array>
#include <bit>
#include <fmt/format.h>

namespace clrscope {
namespace {

struct Decoded {
    uint32_t point;
    size_t length; // zero if the text does not start with valid UTF-8
};

Decoded decode_first(std::string_view text) {
    const auto lead = static_cast<uint8_t>(text[0]);
    if (lead < 0x80) {
        return {lead, 1};
    }
    constexpr std::array<uint32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
    const auto length = static_cast<size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || length > text.size()) {
        return {lead, 0};
    }
    uint32_t point = lead & (0x7FU >> length);
    for (const char unit : text.substr(1, length - 1)) {
        if ((static_cast<uint8_t>(unit) & 0xC0U) != 0x80) {
            return {lead, 0};
        }
        point = (point << 6U) | (static_cast<uint8_t>(unit) & 0x3FU);
    }
    const bool valid = point >= kSmallest[length] && point <= 0x10FFFF && point >> 11U != 0x1B;
    return valid ? Decoded{point, length} : Decoded{lead, 0};
}

bool is_control(uint32_t point) {
    return point < 0x20 || (point >= 0x7F && point < 0xA0) ||
           (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
}

} // namespace

std::string printable(std::string_view text) {
    return printable(text, SIZE_MAX);
}

std::string printable(std::string_view text, size_t most) {
    std::string result;
    for (size_t count = 1; !text.empty(); ++count) {
        const auto [point, length] = decode_first(text);
        if (count >= most && text.size() > std::max<size_t>(length, 1)) {
            return result + "…";
        }
        if (length != 0 && !is_control(point)) {
            result += text.substr(0, length);
        } else if (point < 0x100) {
            result += fmt::format("\\x{:02x}", point);
        } else {
            result += fmt::format("\\u{:04x}", point);
        }
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return result;
}

std::string to_hex(Bytes bytes) {
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string shell_word(std::string_view text) {
    const auto is_plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               contains(kIsWindows ? "_-./:+\\" : "_-.,/:=@+", {&letter, 1});
    };
    if (!text.empty() && std::ranges::all_of(text, is_plain)) {
        return std::string(text);
    }
    // Both cmd and PowerShell take these marks.
    if (kIsWindows) {
        return fmt::format("\"{}\"", escaped(text, "\"", '"'));
    }
    std::string word = "'";
    for (const char letter : text) {
        word += letter == '\'' ? "'\\''" : std::string(1, letter);
    }
    return word + "'";
}

std::string to_lower(std::string_view text) {
    std::string result(text);
    for (char& letter : result) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts;
    while (!text.empty()) {
        const size_t end = std::min(text.find(separator), text.size());
        parts.emplace_back(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return parts;
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

std::string_view trimmed(std::string_view text, std::string_view blanks) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string escaped(std::string_view text, std::string_view special, char mark) {
    std::string result;
    for (const char letter : text) {
        result.append(special.find(letter) != std::string_view::npos ? 1 : 0, mark) += letter;
    }
    return result;
}

bool is_number(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool matches_glob(const std::string& pattern, const std::string& text) {
    return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

std::string format_time(Nanos time) {
    const double seconds = to_seconds(time);
    if (time >= kSecond) {
        return fmt::format("{:.{}f} s", seconds, seconds < 100 ? 2 : 0);
    }
    if (time != 0 && time < 1000) {
        return fmt::format("{} ns", time);
    }
    if (time != 0 && time < 999'500) {
        return fmt::format("{:.{}f} µs", seconds * 1e6, time < 10'000 ? 1 : 0);
    }
    return fmt::format("{:.{}f} ms", seconds * 1000, time == 0 || seconds >= 0.01 ? 0 : 1);
}

std::string format_bytes(uint64_t bytes) {
    constexpr std::array<std::string_view, 7> kUnits{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    auto value = static_cast<double>(bytes);
    size_t unit = 0;
    for (; value >= 999.5; value /= 1000) {
        ++unit;
    }
    const int digits = value < 9.995 ? 2 : 1;
    return fmt::format("{:.{}f} {}", value, unit == 0 || value >= 99.95 ? 0 : digits, kUnits[unit]);
}

std::string format_count(uint64_t count) {
    std::string digits = std::to_string(count);
    for (size_t at = digits.size(); at > 3; at -= 3) {
        digits.insert(at - 3, 1, ',');
    }
    return digits;
}

std::string format_address(Address address) {
    return fmt::format("{:#x}", address);
}

std::optional<Address> parse_address(std::string_view text) {
    constexpr size_t kFewestBareDigits = 10;
    if (text.starts_with("0x") || text.starts_with("0X")) {
        text.remove_prefix(2);
    } else if (text.size() < kFewestBareDigits) {
        return std::nullopt;
    }
    return parse_number<Address>(text, 16);
}

std::string to_utf8(std::u16string_view text) {
    std::string result;
    result.reserve(text.size());
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] < 0x80) {
            result += static_cast<char>(text[at]);
            continue;
        }
        const bool pair =
            text[at] >> 10U == 0x36 && at + 1 < text.size() && text[at + 1] >> 10U == 0x37;
        result += ShortText<4>().append_utf16(text.substr(at, pair ? 2 : 1)).view();
        at += pair ? 1 : 0;
    }
    return result;
}

std::string format_share(uint64_t part, uint64_t whole) {
    const double share = whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
    return fmt::format("{:.1f}%", 100 * share);
}

std::string counted(uint64_t count, std::string_view noun, std::string_view plural_ending) {
    return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : plural_ending);
}

} // namespace clrscope
