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

} // namespace clrscope::cli
