#pragma once

#include "base/fd.h"

#include <string>

namespace clrscope::symbols {

constexpr std::string_view kDebuginfodKeys = "buildid/";

// Downloads files from one server into the user's cache.
class SymbolServer {
public:
    explicit SymbolServer(std::string url);

    // Empty if the server does not have it. After any other failure, which is reported, the
    // server is asked no more. The checksum is that of a PDB, or empty.
    Fd fetch(const std::string& key, const std::string& checksum);
    // Takes a file out of the cache that turned out not to be what its key promised.
    static void discard(const std::string& key);

private:
    std::string url_;
    bool broken_ = false;
    bool is_debuginfod_ = false;
};

// Where downloads are kept, in the layout of the server.
std::string symbol_cache_folder();

} // namespace clrscope::symbols
