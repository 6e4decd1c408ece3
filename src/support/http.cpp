#include "support/http.h"

#include "support/error.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <memory>

namespace clrscope {
namespace {

constexpr uint64_t kLargestBody = uint64_t{4} << 30U;

// Loaded on first use: libcurl brings in thirty libraries, which would delay every launch.
struct Curl {
    template <class Function> Function* find(const char* name) const {
        void* function = library != nullptr ? dlsym(library, name) : nullptr;
        if (function == nullptr) {
            fail("libcurl.so.4 is not installed");
        }
        return reinterpret_cast<Function*>(function);
    }

    void* library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    CURLcode started = find<decltype(curl_global_init)>("curl_global_init")(CURL_GLOBAL_DEFAULT);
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

const Curl& library() {
    static const Curl curl;
    return curl;
}

struct Transfer {
    const HttpRequest* request;
    CURL* handle;
    HttpResponse response = {};
    uint64_t size = 0;
};

size_t receive(const char* data, size_t, size_t size, Transfer* transfer) noexcept {
    library().get(transfer->handle, CURLINFO_RESPONSE_CODE, &transfer->response.status);
    transfer->size += size;
    try {
        if (transfer->request->take && transfer->response.is_success()) {
            size = transfer->request->take({data, size}) ? size : 0;
        } else {
            transfer->response.body.append(data, size);
        }
    } catch (const std::bad_alloc&) {
        return 0;
    }
    return transfer->size <= kLargestBody ? size : 0;
}

int is_cancelled(const std::atomic<bool>* flag, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return flag != nullptr && flag->load() ? 1 : 0;
}

// A libcurl that came with clrscope knows only where Debian has them.
const char* certificates() {
    constexpr const char* kOfRedHat = "/etc/pki/tls/certs/ca-bundle.crt";
    const char* chosen = secure_getenv("SSL_CERT_FILE");
    return chosen != nullptr && *chosen != 0 ? chosen
           : access(kOfRedHat, R_OK) == 0    ? kOfRedHat
                                             : nullptr;
}

} // namespace

HttpResponse send_http(const HttpRequest& request) {
    const Curl& curl = library();
    const std::unique_ptr<CURL, decltype(curl.close)> handle(curl.open(), curl.close);
    const auto set = [&](CURLoption option, auto value) { curl.set(handle.get(), option, value); };
    Transfer transfer{&request, handle.get()};
    std::vector<std::string> lines = request.headers;
    lines.emplace_back("Expect:");
    std::vector<curl_slist> headers(lines.size());
    for (size_t index = 0; index < lines.size(); ++index) {
        headers[index] = {lines[index].data(),
                          index + 1 < lines.size() ? &headers[index + 1] : nullptr};
    }
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_HTTPHEADER, headers.data());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_FOLLOWLOCATION, request.body ? 0L : 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_CONNECTTIMEOUT, 10L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.patience / kSecond));
    set(CURLOPT_WRITEFUNCTION, receive);
    set(CURLOPT_WRITEDATA, &transfer);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, is_cancelled);
    set(CURLOPT_XFERINFODATA, request.is_cancelled);
    if (request.body) {
        set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
        set(CURLOPT_POSTFIELDS, request.body->empty() ? "" : request.body->data());
    }
    if (!request.credentials.empty()) {
        set(CURLOPT_USERPWD, request.credentials.c_str());
    }
    if (const char* file = certificates()) {
        set(CURLOPT_CAINFO, file);
    }
    const CURLcode result = curl.perform(handle.get());
    if (result != CURLE_OK) {
        fail("{}{}", curl.explain(result),
             result == CURLE_PEER_FAILED_VERIFICATION
                 ? " (SSL_CERT_FILE can name the certificate of a private authority)"
                 : "");
    }
    curl.get(handle.get(), CURLINFO_RESPONSE_CODE, &transfer.response.status);
    return std::move(transfer.response);
}

bool is_web_address(std::string_view text) {
    return text.starts_with("http://") || text.starts_with("https://");
}

std::string url_escaped(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
        const auto byte = static_cast<uint8_t>(letter);
        escaped += std::isalnum(byte) != 0 ? std::string(1, letter) : fmt::format("%{:02X}", byte);
    }
    return escaped;
}

} // namespace clrscope
