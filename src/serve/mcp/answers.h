#pragma once

#include "serve/mcp/tools.h"

#include <map>

namespace clrscope::serve::mcp {

// Turns text into the results of tools, a page at a time, and marks it as data.
class Answers {
public:
    // The result with its first page. `own` is the server's own remark, and stands outside the
    // mark.
    Json add(std::string_view text, const std::string& own, bool is_error);
    // Fails if there is no such page.
    Json page(uint32_t answer, uint32_t number) const;

private:
    std::map<uint32_t, std::vector<std::string>> kept_; // the last few that have several pages
    uint32_t count_ = 0;
};

} // namespace clrscope::serve::mcp
