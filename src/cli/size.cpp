#include "cli/size.h"

#include "support/text.h"

#include <charconv>
#include <cmath>

namespace clrscope::cli {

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
