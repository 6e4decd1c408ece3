#pragma once

#include <string>

namespace clrscope::symbols {

// Where a Source Link map says that a file is. Empty unless that is an HTTP or HTTPS address.
std::string source_link_address(std::string_view map, const std::string& path);

} // namespace clrscope::symbols
