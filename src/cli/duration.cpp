#include "cli/duration.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <array>

namespace clrscope::cli {

std::optional<Nanos> parse_duration(std::string_view text) {
    // Abseil has neither days, nor "min", nor a number without a unit.
    std::string spelled = absl::StrReplaceAll(std::string(text), {{"min", "m"}});
    double number = 0;
    absl::Duration days;
    if (const size_t end = spelled.find('d'); end != std::string::npos) {
        if (!absl::ParseDuration(spelled.substr(0, end) + "h", &days) ||
            !absl::SimpleAtod(spelled.substr(0, end), &number)) {
            return std::nullopt;
        }
        spelled = "0s" + spelled.substr(end + 1);
    } else if (absl::SimpleAtod(spelled, &number)) {
        spelled += "s";
    }
    absl::Duration rest;
    if (text.starts_with('-') || !absl::ParseDuration(spelled, &rest) ||
        24 * days + rest > absl::Hours(365 * 24)) {
        return std::nullopt;
    }
    return static_cast<Nanos>(absl::ToInt64Nanoseconds(24 * days + rest));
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
