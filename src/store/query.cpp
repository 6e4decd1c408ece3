#include "store/query.h"

#include "support/error.h"
#include "support/text.h"

#include <fmt/chrono.h>

namespace clrscope::store {
namespace {

constexpr size_t kLongestName = 64;
constexpr size_t kLongestValue = 1024;
constexpr size_t kMostLabels = 64;

} // namespace

bool Query::takes(const profile::Labels& own) const {
    return std::ranges::all_of(labels, [&](const auto& wanted) {
        const auto found = own.find(wanted.first);
        return matches_glob(escaped(wanted.second, "[\\"), found != own.end() ? found->second : "");
    });
}

Query Query::overruled_by(const Query& other) const {
    Query both{other.labels, other.since ? other.since : since, other.until ? other.until : until};
    both.labels.insert(labels.begin(), labels.end());
    return both;
}

std::string Query::text() const {
    std::string words;
    for (const auto& [name, pattern] : labels) {
        words += fmt::format("{}{}={}", words.empty() ? " with " : ", ", name, pattern);
    }
    return words + (since ? " since " + format_moment(*since) : "") +
           (until ? " until " + format_moment(*until) : "");
}

std::string label_name_for(std::string_view text) {
    std::string name(text);
    std::ranges::replace_if(
        name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    return !name.empty() && name.size() <= kLongestName && std::isalpha(name[0]) != 0 ? name : "";
}

void add_label(profile::Labels& labels, const std::string& text, std::string_view flag) {
    const size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    if (equals == std::string::npos || name.empty() || name != label_name_for(name) ||
        text.size() - equals - 1 > kLongestValue || labels.size() >= kMostLabels) {
        throw UsageError(fmt::format(
            "{}: '{}' is not NAME=VALUE. A name starts with a letter and has up to {} letters, "
            "digits "
            "and '_'; a value has up to {} bytes; and there are at most {} labels.",
            flag, printable(text, kLongestName), kLongestName, kLongestValue, kMostLabels));
    }
    labels[name] = text.substr(equals + 1);
}

std::string format_moment(Nanos unix_time) {
    return fmt::format("{:%Y-%m-%d %H:%M:%S}",
                       fmt::localtime(static_cast<time_t>((unix_time + kSecond / 2) / kSecond)));
}

} // namespace clrscope::store
