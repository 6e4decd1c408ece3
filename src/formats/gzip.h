#pragma once

#include <string>

namespace clrscope::formats {

// Quickly, and of at most 2 GB.
std::string gzip(std::string_view plain);

} // namespace clrscope::formats
