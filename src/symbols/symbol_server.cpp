#include "symbols/symbol_server.h"

#include "os/files.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/http.h"
#include "support/text.h"

#include <filesystem>

namespace clrscope::symbols {
namespace {

// False if there is no such file.
bool download(const std::string& url, const Fd& file) {
    const HttpResponse response = send_http({.url = url, .take = [&](std::string_view part) {
                                                 return os::write_all(file.get(), bytes_of(part));
                                             }});
    if (!response.is_success() && response.status != 404 && response.status != 400) {
        fail("HTTP status {}", response.status);
    }
    return response.is_success();
}

} // namespace

std::string symbol_cache_folder() {
    const std::string cache = own_variable("XDG_CACHE_HOME").value_or("");
    return (cache.starts_with('/') ? cache : own_variable("HOME").value_or(".") + "/.cache") +
           "/clrscope/symbols";
}

SymbolServer::SymbolServer(std::string url) : url_(std::move(url)) {
    url_.erase(url_.find_last_not_of('/') + 1);
}

Fd SymbolServer::fetch(const std::string& key) {
    if (broken_) {
        return {};
    }
    const std::filesystem::path folder = symbol_cache_folder();
    try {
        std::filesystem::create_directories(folder);
        // It gets its own folder only once it is known to exist.
        os::ReplacementFile file(folder / key, folder);
        if (!download(url_ + "/" + key, file.file())) {
            return {};
        }
        std::filesystem::create_directories((folder / key).parent_path());
        file.commit();
        note("downloaded {}", key);
        return os::open_regular_file(folder / key);
    } catch (const std::runtime_error& error) {
        note("cannot get symbols from {}: {}. Frames stay without names; check the address and try "
             "again.",
             url_, error.what());
        broken_ = true;
        return {};
    }
}

void SymbolServer::discard(const std::string& key) {
    note("the symbol server's {} is not the file that was asked for, and is left out", key);
    unlink((symbol_cache_folder() + "/" + key).c_str());
}

} // namespace clrscope::symbols
