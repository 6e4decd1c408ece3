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

// One of clrscope's folders in the user's cache.
inline std::string cache_folder(const std::string& name) {
    const std::string cache = own_variable("XDG_CACHE_HOME").value_or("");
    return (cache.starts_with('/') ? cache : own_variable("HOME").value_or(".") + "/.cache") +
           "/clrscope/" + name;
}

} // namespace clrscope
