#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace clrscope {

// Of this process. Nothing sets any.
inline std::optional<std::string> own_variable(const std::string& name) {
    const char* value = secure_getenv(name.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

} // namespace clrscope
