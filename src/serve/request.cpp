#include "serve/request.h"

#include "support/error.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace clrscope::serve {

Request::Request(const std::string& body) {
    const Json json = Json::parse(body.empty() ? "{}" : body, nullptr, false);
    if (!json.is_object() || !std::ranges::all_of(json, &Json::is_string)) {
        fail("the request must be a JSON object of strings.");
    }
    values_ = json.get<Values>();
    std::erase_if(values_, [](const auto& entry) { return entry.second.empty(); });
}

std::string Request::text(const std::string& name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? found->second : "";
}

uint64_t Request::number(const std::string& name, uint64_t usual, uint64_t most) const {
    const auto value = has(name) ? parse_number(text(name)) : usual;
    if (!value || *value > most) {
        fail("{}: '{}' is no whole number up to {}.", name, text(name), most);
    }
    return *value;
}

std::string Request::key() const {
    return Json(values_).dump();
}

std::string Request::key_without_tables() const {
    Values others = values_;
    std::erase_if(others, [](const auto& entry) {
        return std::ranges::any_of(
            std::array{"sort", "search", "first", "rows"},
            [&](const char* part) { return entry.first.ends_with(parameter_of("", part)); });
    });
    return Json(others).dump();
}

std::optional<Nanos> Request::time(const std::string& name) const {
    constexpr double kLongest = 1e9;
    if (!has(name)) {
        return std::nullopt;
    }
    const double seconds = parse_number<double>(text(name)).value_or(-1);
    if (std::isnan(seconds) || seconds < 0 || seconds > kLongest) {
        fail("{}: '{}' is no number of seconds.", name, text(name));
    }
    return static_cast<Nanos>(std::llround(seconds * 1e9));
}

} // namespace clrscope::serve
