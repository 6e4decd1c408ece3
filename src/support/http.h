#pragma once

#include "base/clock.h"

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace clrscope {

struct HttpRequest {
    std::string url;
    std::vector<std::string> headers = {};
    std::optional<std::string_view> body = {}; // makes it a POST, which follows no redirect
    std::string credentials = {};              // USER:PASSWORD
    Nanos patience = 20 * kSecond;             // without a byte
    const std::atomic<bool>* is_cancelled = nullptr;
    // Takes the body of a success in place of the response. False ends the transfer.
    std::function<bool(std::string_view)> take = {};
};

struct HttpResponse {
    long status = 0;
    std::string body;
    Nanos retry_after = 0;

    bool is_success() const { return status / 100 == 2; }
};

// Fails, with a clause, if no whole response comes. Certificates are checked against the file
// that SSL_CERT_FILE names, or else the system's.
HttpResponse send_http(const HttpRequest& request);

bool is_web_address(std::string_view text);
// For a query string.
std::string url_escaped(std::string_view text);

} // namespace clrscope
