#include "support/http.h"

#include "support/environment.h"
#include "support/error.h"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

namespace clrscope {
namespace {

constexpr uint64_t kLargestBody = uint64_t{4} << 30U;

struct Transfer {
    const HttpRequest* request;
    CURL* handle;
    HttpResponse response = {};
    uint64_t size = 0;
};

size_t receive(const char* data, size_t, size_t size, Transfer* transfer) noexcept {
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &transfer->response.status);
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

} // namespace

HttpResponse send_http(const HttpRequest& request) {
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(),
                                                                     curl_easy_cleanup);
    const auto set = [&](CURLoption option, auto value) {
        curl_easy_setopt(handle.get(), option, value);
    };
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
    // The tarball's launcher sets the first.
    for (const char* variable : {"CLRSCOPE_SYSTEM_CERTIFICATES", "SSL_CERT_FILE"}) {
        if (const std::string file = own_variable(variable).value_or(""); !file.empty()) {
            set(CURLOPT_CAINFO, file.c_str());
        }
    }
    const CURLcode result = curl_easy_perform(handle.get());
    if (result != CURLE_OK) {
        fail("{}{}", curl_easy_strerror(result),
             result == CURLE_PEER_FAILED_VERIFICATION
                 ? " (SSL_CERT_FILE can name the certificate of a private authority)"
             : result == CURLE_SSL_CACERT_BADFILE
                 ? " (install ca-certificates, or name a file of certificates in SSL_CERT_FILE)"
                 : "");
    }
    curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &transfer.response.status);
    constexpr curl_off_t kLongestWait = 3600;
    curl_off_t wait = 0;
    curl_easy_getinfo(handle.get(), CURLINFO_RETRY_AFTER, &wait);
    transfer.response.retry_after =
        static_cast<Nanos>(std::clamp<curl_off_t>(wait, 0, kLongestWait)) * kSecond;
    return std::move(transfer.response);
}

bool is_web_address(std::string_view text) {
    return text.starts_with("http://") || text.starts_with("https://");
}

std::string url_escaped(std::string_view text) {
    const std::unique_ptr<char, decltype(&curl_free)> escaped(
        curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())),
        curl_free);
    return escaped ? escaped.get() : throw std::bad_alloc();
}

} // namespace clrscope
