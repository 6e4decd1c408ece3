#include "symbols/source_link.h"

#include "support/http.h"
#include "support/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace clrscope::symbols {
namespace {

std::string as_url_path(std::string path) {
    std::ranges::replace(path, '\\', '/');
    std::vector<std::string> parts = split(path, '/');
    std::ranges::transform(parts, parts.begin(), url_escaped);
    return fmt::format("{}", fmt::join(parts, "/"));
}

} // namespace

// A key is a path, or the start of paths if it ends in a star. Case does not count, and the longest
// key that fits wins.
std::string source_link_address(std::string_view map, const std::string& path) {
    const auto json = nlohmann::json::parse(map, nullptr, false);
    const auto documents = json.find("documents");
    if (documents == json.end() || !documents->is_object()) {
        return "";
    }
    const std::string wanted = to_lower(path);
    std::string address;
    size_t longest = 0;
    for (const auto& [key, value] : documents->items()) {
        const bool is_start = key.ends_with('*');
        const std::string start = to_lower(key.substr(0, key.size() - (is_start ? 1 : 0)));
        if (!value.is_string() || start.size() < longest ||
            !(is_start ? wanted.starts_with(start) : wanted == start)) {
            continue;
        }
        longest = start.size();
        address = value.get<std::string>();
        if (const size_t star = address.find('*'); is_start && star != std::string::npos) {
            address.replace(star, 1, as_url_path(path.substr(start.size())));
        }
    }
    return is_web_address(address) ? address : "";
}

} // namespace clrscope::symbols
