#pragma once

#include "profile/analysis.h"
#include "store/segment.h"
#include "support/error.h"
#include "support/http.h"

namespace clrscope::store {

// A server, with the secrets from CLRSCOPE_name_AUTH and CLRSCOPE_name_HEADER.
struct Server {
    // Throws UsageError.
    Server(std::string_view name, const std::string& address);

    // Fails if it cannot be reached.
    HttpResponse post(const std::string& path, std::string_view body,
                      std::vector<std::string> headers = {}) const;
    // A clause about a response that is no success.
    std::string complaint(const HttpResponse& response) const;

    std::string url; // without a last '/'
    std::string variables;
    std::string credentials;
    std::string header;
    const std::atomic<bool>* is_cancelled = nullptr;
};

// What the server will never take. Any other error is worth another try.
class Refusal : public Error {
public:
    using Error::Error;
};

// The server has answered, so another segment may fare better.
class Postponement : public Error {
public:
    Postponement(const std::string& text, Nanos least_wait) : Error(text), wait(least_wait) {}

    Nanos wait;
};

// Takes segments, one metric at a time.
class Sink {
public:
    explicit Sink(Server own) : server(std::move(own)) {}
    Sink(const Sink&) = delete;
    Sink& operator=(const Sink&) = delete;
    virtual ~Sink() = default;

    // Before each batch. It may fail to save the work of `add`.
    virtual void begin() = 0;
    virtual void add(const Segment& segment, const profile::Analysis& analysis) = 0;
    // After each segment.
    virtual bool is_full() const { return true; }
    virtual void send() = 0;

    Server server;
};

std::unique_ptr<Sink> clickhouse_sink(const std::string& url);
std::unique_ptr<Sink> pyroscope_sink(const std::string& url);
std::unique_ptr<Sink> otlp_sink(const std::string& url, const std::string& version);

} // namespace clrscope::store
