#include "symbols/symbol_server.h"

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <filesystem>
#include <memory>

namespace clrscope::symbols {
namespace {

constexpr curl_off_t kLargestDownload = curl_off_t{4} << 30U;

// Loaded on first use: libcurl brings in thirty libraries, which would delay every launch.
struct Curl {
    void* library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);

    template <class Function> Function* find(const char* name) const {
        void* function = library != nullptr ? dlsym(library, name) : nullptr;
        if (function == nullptr) {
            fail("--symbol-server needs libcurl.so.4. Install libcurl, or use --symbols DIR.");
        }
        return reinterpret_cast<Function*>(function);
    }

    decltype(&curl_easy_init) open = find<decltype(curl_easy_init)>("curl_easy_init");
    decltype(&curl_easy_cleanup) close = find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
    CURLcode (*set)(CURL*, CURLoption,
                    ...) = find<CURLcode(CURL*, CURLoption, ...)>("curl_easy_setopt");
    CURLcode (*get)(CURL*, CURLINFO,
                    ...) = find<CURLcode(CURL*, CURLINFO, ...)>("curl_easy_getinfo");
    decltype(&curl_easy_perform) perform = find<decltype(curl_easy_perform)>("curl_easy_perform");
    decltype(&curl_easy_strerror) explain =
        find<decltype(curl_easy_strerror)>("curl_easy_strerror");
};

size_t write_to_file(const char* data, size_t size, size_t count, const Fd* file) {
    return write_all(file->get(), bytes_of({data, size * count})) ? size * count : 0;
}

// False if there is no such file.
bool download(const std::string& url, const Fd& file) {
    static const Curl curl;
    const std::unique_ptr<CURL, decltype(curl.close)> handle(curl.open(), curl.close);
    curl.set(handle.get(), CURLOPT_URL, url.c_str());
    curl.set(handle.get(), CURLOPT_PROTOCOLS_STR, "http,https");
    curl.set(handle.get(), CURLOPT_FOLLOWLOCATION, 1L);
    curl.set(handle.get(), CURLOPT_MAXREDIRS, 10L);
    curl.set(handle.get(), CURLOPT_FAILONERROR, 1L);
    curl.set(handle.get(), CURLOPT_CONNECTTIMEOUT, 10L);
    curl.set(handle.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.set(handle.get(), CURLOPT_LOW_SPEED_TIME, 20L);
    curl.set(handle.get(), CURLOPT_MAXFILESIZE_LARGE, kLargestDownload);
    curl.set(handle.get(), CURLOPT_WRITEFUNCTION, write_to_file);
    curl.set(handle.get(), CURLOPT_WRITEDATA, &file);
    const CURLcode result = curl.perform(handle.get());
    long status = 0;
    curl.get(handle.get(), CURLINFO_RESPONSE_CODE, &status);
    if (result != CURLE_OK && status != 404 && status != 400) {
        fail("{}", status >= 400 ? fmt::format("HTTP status {}", status) : curl.explain(result));
    }
    return result == CURLE_OK;
}

} // namespace

std::string symbol_cache_folder() {
    const char* cache = secure_getenv("XDG_CACHE_HOME");
    const char* home = secure_getenv("HOME");
    if (cache != nullptr && *cache == '/') {
        return fmt::format("{}/clrscope/symbols", cache);
    }
    return fmt::format("{}/.cache/clrscope/symbols", home != nullptr ? home : ".");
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
        ReplacementFile file(folder / key, folder);
        if (!download(url_ + "/" + key, file.file())) {
            return {};
        }
        std::filesystem::create_directories((folder / key).parent_path());
        file.commit();
        note("downloaded {}", key);
        return open_regular_file(folder / key);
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
