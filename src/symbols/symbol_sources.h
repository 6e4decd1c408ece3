#pragma once

#include <string>
#include <vector>

namespace clrscope::symbols {

// Where the user allows symbols to come from, beside the program's own folders.
struct SymbolSources {
    std::vector<std::string> folders;
    std::string server;

    bool empty() const { return folders.empty() && server.empty(); }
};

} // namespace clrscope::symbols
