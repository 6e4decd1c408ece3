#include "symbols/symbol_server.h"

#include "os/files.h"
#include "os/own_process.h"
#include "support/error.h"
#include "support/http.h"
#include "support/text.h"

#include <filesystem>

namespace clrscope::symbols {
namespace {

enum class Answer : uint8_t { Found, Missing, OnlyDebuginfod };

Answer download(const std::string& url, const std::string& checksum, const Fd& file) {
    HttpRequest request{.url = url, .take = [&](std::string_view part) {
                            return os::write_all(file.get(), bytes_of(part));
                        }};
    if (!checksum.empty()) {
        request.headers.push_back("SymbolChecksum: " + checksum);
    }
    const HttpResponse response = send_http(request);
    // It says so to every path that is not of its own protocol.
    if (response.status == 503 && response.body.starts_with("webapi error")) {
        return Answer::OnlyDebuginfod;
    }
    // NuGet's server forbids what comes without a checksum.
    const bool is_missing = response.status == 404 || response.status == 400 ||
                            (response.status == 403 && checksum.empty());
    if (!response.is_success() && !is_missing) {
        fail("HTTP status {}", response.status);
    }
    return is_missing ? Answer::Missing : Answer::Found;
}

} // namespace

std::string symbol_cache_folder() {
    return os::cache_folder("symbols");
}

SymbolServer::SymbolServer(std::string url) : url_(std::move(url)) {
    url_.erase(url_.find_last_not_of('/') + 1);
}

Fd SymbolServer::fetch(const std::string& key, const std::string& checksum) {
    if (broken_ || (is_debuginfod_ && !key.starts_with(kDebuginfodKeys))) {
        return {};
    }
    const std::filesystem::path folder = symbol_cache_folder();
    try {
        std::filesystem::create_directories(folder);
        // It gets its own folder only once it is known to exist.
        os::ReplacementFile file((folder / key).string(), folder.string());
        const Answer answer = download(url_ + "/" + key, checksum, file.file());
        is_debuginfod_ = is_debuginfod_ || answer == Answer::OnlyDebuginfod;
        if (answer != Answer::Found) {
            return {};
        }
        std::filesystem::create_directories((folder / key).parent_path());
        file.commit();
        note("downloaded {}", key);
        return os::open_regular_file((folder / key).string());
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
    os::remove_file(symbol_cache_folder() + "/" + key);
}

} // namespace clrscope::symbols
