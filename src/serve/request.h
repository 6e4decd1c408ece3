#pragma once

#include "base/clock.h"

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace clrscope::serve {

using Json = nlohmann::ordered_json;

inline std::string parameter_of(const std::string& table, const char* part) {
    return table + '_' + part;
}

// What the page asks with: texts by name. One that is empty is not given.
class Request {
public:
    // From a JSON object of strings.
    explicit Request(const std::string& body);
    using Values = std::map<std::string, std::string>;
    explicit Request(Values values) : values_(std::move(values)) {}

    std::string text(const std::string& name) const;
    bool has(const std::string& name) const { return !text(name).empty(); }
    uint64_t number(const std::string& name, uint64_t usual, uint64_t most = UINT32_MAX) const;
    // Given in seconds.
    std::optional<Nanos> time(const std::string& name) const;
    // Equal for equal requests.
    std::string key() const;
    // The same, whichever rows of its tables are asked for.
    std::string key_without_tables() const;

private:
    Values values_;
};

// They are called on several threads at once. An Error becomes the answer.
using Routes = std::map<std::string, std::function<Json(const Request&)>>;

} // namespace clrscope::serve
