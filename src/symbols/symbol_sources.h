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

// Where the user allows source files to come from, beside their own paths and the PDBs.
struct SourceChoice {
    std::vector<std::string> folders;
    bool may_download = false; // from the addresses that a PDB names
};

} // namespace clrscope::symbols
