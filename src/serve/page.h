#pragma once

#include <optional>
#include <string_view>

namespace clrscope::serve {

struct PageFile {
    std::string_view contents;
    const char* media_type;
};

// One of the files that are built into the executable. The page itself has the empty name.
std::optional<PageFile> find_page_file(std::string_view name);

} // namespace clrscope::serve
