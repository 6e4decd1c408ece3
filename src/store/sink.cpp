#include "store/sink.h"

#include "support/environment.h"
#include "support/text.h"

namespace clrscope::store {

Server::Server(std::string_view name, const std::string& address)
    : url(address.substr(0, address.find_last_not_of('/') + 1)),
      variables(fmt::format("CLRSCOPE_{}_", name)) {
    const auto variable = [&](const char* ending) {
        std::string text = own_variable(variables + ending).value_or("");
        // One that comes from a file often ends in a line break.
        text.erase(text.find_last_not_of("\r\n") + 1);
        return text;
    };
    credentials = variable("AUTH");
    header = variable("HEADER");
    if (url.find_first_of("@?#") != std::string::npos) {
        throw UsageError(fmt::format(
            "an address may have no password or query, since every user can read a command line. "
            "Set {}AUTH to USER:PASSWORD.",
            variables));
    }
    if (!header.empty() &&
        (!contains(header, ":") || header.find_first_of("\r\n") != std::string::npos)) {
        throw UsageError(fmt::format(
            "{}HEADER must be one line, like 'Authorization: Bearer TOKEN'.", variables));
    }
}

HttpResponse Server::post(const std::string& path, std::string_view body,
                          std::vector<std::string> headers) const {
    constexpr Nanos kPatience = 120 * kSecond;
    if (!header.empty()) {
        headers.push_back(header);
    }
    return send_http({url + path, std::move(headers), body, credentials, kPatience, is_cancelled});
}

std::string Server::complaint(const HttpResponse& response) const {
    constexpr size_t kLongest = 300;
    return fmt::format("HTTP status {}{}{}{}", response.status, response.body.empty() ? "" : ", ",
                       printable(response.body.substr(0, response.body.find('\n')), kLongest),
                       response.status == 401 || response.status == 403
                           ? fmt::format(" (check {}AUTH)", variables)
                           : "");
}

} // namespace clrscope::store
