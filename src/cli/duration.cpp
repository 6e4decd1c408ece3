#include "cli/duration.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace clrscope::cli {

std::optional<Nanos> parse_duration(std::string_view text) {
    using Unit = std::pair<std::string_view, double>;
    constexpr std::array<Unit, 6> kUnits{
        {{"ms", 1e-3}, {"s", 1}, {"min", 60}, {"m", 60}, {"h", 3600}, {"d", 86400}}};
    constexpr double kLongestSeconds = 365.0 * 86400;
    double seconds = 0;
    bool first = true;
    for (; !text.empty(); first = false) {
        double number = 0;
        const auto [end, error] =
            std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
        text.remove_prefix(static_cast<size_t>(end - text.begin()));
        const auto* unit = std::ranges::find_if(
            kUnits, [&](const Unit& item) { return text.starts_with(item.first); });
        const bool has_unit = unit != kUnits.end();
        if (error != std::errc() || number < 0 || !(has_unit || (first && text.empty()))) {
            return std::nullopt;
        }
        seconds += number * (has_unit ? unit->second : 1);
        text.remove_prefix(has_unit ? unit->first.size() : 0);
    }
    if (first || std::isnan(seconds) || seconds > kLongestSeconds) {
        return std::nullopt;
    }
    return static_cast<Nanos>(std::llround(seconds * 1e9));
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
        const char* rest = strptime(text.c_str(), form, &parts);
        if (rest == nullptr || std::string_view(rest) != (is_utc ? "Z" : "")) {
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

} // namespace clrscope::cli
