#pragma once

#include "base/bytes.h"
#include "base/clock.h"

#include <fmt/core.h>

#include <charconv>
#include <string>
#include <vector>

namespace clrscope {

// Text from a target, made safe for a terminal or a line-based format: control characters,
// direction overrides and bytes that are not UTF-8 become visible escapes.
std::string printable(std::string_view text);
// The same, cut to `most` characters.
std::string printable(std::string_view text, size_t most);

std::string to_hex(Bytes bytes);
std::string format_address(Address address);
// "0x7f12ab", or the bare digits as debuggers print them.
std::optional<Address> parse_address(std::string_view text);
// A lone surrogate becomes U+FFFD.
std::string to_utf8(std::u16string_view text);
std::string to_lower(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
bool contains(std::string_view text, std::string_view part);
std::string_view trimmed(std::string_view text, std::string_view blanks = " ");
// With `mark` before each of the `special` characters.
std::string escaped(std::string_view text, std::string_view special, char mark = '\\');
// One or more digits.
bool is_number(std::string_view text);

// Nothing unless all of the text is a number that fits. `how` is a base or a format.
template <class T = uint64_t> std::optional<T> parse_number(std::string_view text, auto... how) {
    T value{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, how...);
    return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// In quotes, if a shell would not take it as it is.
std::string shell_word(std::string_view text);
// A shell pattern.
bool matches_glob(const std::string& pattern, const std::string& text);

std::string format_time(Nanos time);
// In units of 1,000.
std::string format_bytes(uint64_t bytes);
std::string format_count(uint64_t count);
std::string format_share(uint64_t part, uint64_t whole);
// "1 sample", "2 samples".
std::string counted(uint64_t count, std::string_view noun, std::string_view plural_ending = "s");

// A line for the user on stderr.
void print_note(std::string_view text);

template <class... Args> void note(fmt::format_string<Args...> text, Args&&... args) {
    print_note(fmt::format(text, std::forward<Args>(args)...));
}

} // namespace clrscope
