#pragma once

#include <span>
#include <string_view>

namespace clrscope::capture {

// What a method waited for, from the class of the awaited object, which may be empty, and from the
// names of that method and of those that await it.
std::string_view await_kind(std::string_view awaited, std::span<const std::string_view> chain);

} // namespace clrscope::capture
