#include "cli/quantities.h"

#include "support/text.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <array>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace clrscope::cli {

std::optional<Nanos> parse_duration(std::string_view text) {
    // Abseil has neither days, nor "min", nor a number without a unit.
    std::string spelled = absl::StrReplaceAll(std::string(text), {{"min", "m"}});
    double number = 0;
    if (absl::SimpleAtod(spelled, &number)) {
        spelled += "s";
    }
    for (size_t end = 0; (end = spelled.find('d')) != std::string::npos;) {
        const size_t start = spelled.substr(0, end).find_last_not_of("0123456789.") + 1;
        if (!absl::SimpleAtod(spelled.substr(start, end - start), &number)) {
            return std::nullopt;
        }
        spelled.replace(start, end + 1 - start, fmt::format("{:.9f}s", number * 86'400));
    }
    absl::Duration time;
    if (text.starts_with('-') || !absl::ParseDuration(spelled, &time) ||
        time > absl::Hours(365 * 24)) {
        return std::nullopt;
    }
    return static_cast<Nanos>(absl::ToInt64Nanoseconds(time));
}

std::optional<Nanos> parse_moment(const std::string& text, Nanos now) {
    constexpr std::array kForms{
        "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
        "%Y-%m-%d",          "%H:%M:%S",          "%H:%M"};
    constexpr int kLastYear = 2100 - 1900;
    if (const auto ago = parse_duration(text)) {
        return elapsed(*ago, now);
    }
    const bool is_utc = text.ends_with('Z');
    const auto seconds = static_cast<time_t>(now / kSecond);
    for (const char* form : kForms) {
        tm parts{};
        (is_utc ? gmtime_r : localtime_r)(&seconds, &parts);
        parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
        // Without a mark at their ends, the start of a form would match.
        std::istringstream letters(text + "$");
        if (!(letters >>
              std::get_time(&parts, (form + std::string(is_utc ? "Z$" : "$")).c_str())) ||
            letters.peek() != EOF) {
            continue;
        }
        const auto time_of = [&](tm own) {
            own.tm_isdst = -1;
            const int day = own.tm_mday;
            const time_t time = is_utc ? timegm(&own) : mktime(&own);
            return day == own.tm_mday || day == 0 ? time : -1;
        };
        parts.tm_mday -=
            std::string_view(form).starts_with("%H") && time_of(parts) > seconds ? 1 : 0;
        const time_t time = time_of(parts);
        return time >= 0 && parts.tm_year < kLastYear
                   ? std::optional(static_cast<Nanos>(time) * kSecond)
                   : std::nullopt;
    }
    return std::nullopt;
}

std::optional<uint64_t> parse_size(const std::string& text) {
    constexpr double kLargest = 1e18;
    double number = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    std::string unit = to_lower(end);
    unit.erase(0, unit.find_first_not_of(' '));
    if (unit.ends_with('b')) {
        unit.pop_back();
    }
    const size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit[0]) + 1;
    const bool is_binary = unit.size() == 2 && unit[1] == 'i';
    number *= std::pow(is_binary ? 1024.0 : 1000.0, static_cast<double>(power));
    const bool has_unit = unit.empty() || (power != 0 && (unit.size() == 1 || is_binary));
    return error == std::errc() && has_unit && number >= 0 && number <= kLargest
               ? std::optional(static_cast<uint64_t>(std::llround(number)))
               : std::nullopt;
}

} // namespace clrscope::cli
