#include "serve/server.h"

#include "base/system.h"
#include "serve/random_token.h"
#include "support/embed.h"
#include "support/error.h"
#include "support/text.h"

#include <httplib.h>
#include <nlohmann/json.hpp>

EMBED(page_html, "index.html");
EMBED(page_script, "app.js");
EMBED(page_style, "app.css");
EMBED(page_licences, "licences.txt");

namespace clrscope::serve {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr size_t kLargestRequest = 1 << 20;
// An open connection holds a thread, and a browser opens six.
constexpr size_t kThreads = 24;

enum Status { Found = 302, BadRequest = 400, Forbidden = 403, NotFound = 404, Failed = 500 };

// In a time that does not tell how much of it is right.
bool starts_with_secret(std::string_view path, std::string_view secret) {
    if (path.size() < secret.size()) {
        return false;
    }
    int difference = 0;
    for (size_t at = 0; at < secret.size(); ++at) {
        difference |= path[at] ^ secret[at];
    }
    return difference == 0;
}

// Another site's name may resolve to loopback. The port is free, since a tunnel may change it.
bool is_from_own_page(const httplib::Request& request) {
    const std::string host = request.get_header_value("Host");
    const size_t colon = host.find_last_not_of("0123456789");
    const std::string name =
        colon != std::string::npos && host[colon] == ':' ? host.substr(0, colon) : host;
    return (name == kLoopback || name == "localhost" || name == "[::1]") &&
           (!request.has_header("Origin") ||
            request.get_header_value("Origin") == "http://" + host);
}

// Through a provider, since the library would compress a plain body, which takes longer than all
// else.
void send(httplib::Response& response, std::string body, const char* media_type) {
    const size_t size = body.size();
    response.set_content_provider(size, media_type,
                                  [own = std::make_shared<std::string>(std::move(body))](
                                      size_t offset, size_t length, httplib::DataSink& sink) {
                                      return offset <= own->size() &&
                                             length <= own->size() - offset &&
                                             sink.write(own->data() + offset, length);
                                  });
}

void send_json(httplib::Response& response, const Json& json) {
    send(response, json.dump(-1, ' ', false, Json::error_handler_t::replace), "application/json");
}

void refuse(httplib::Response& response, Status status, std::string_view message) {
    response.status = status;
    send_json(response, {{"error", message}});
}

// Each start has a new token, so this is what a tab of an earlier one gets.
void refuse_old_address(const httplib::Request& request, httplib::Response& response) {
    constexpr std::string_view kWhy =
        "This address is not that of the clrscope which is running now. Each start of clrscope "
        "view "
        "has a new one, so that only you can see your data. Open the whole address that it has "
        "printed in the terminal.";
    if (request.method == "POST") {
        return refuse(response, Forbidden, kWhy);
    }
    response.status = Forbidden;
    send(response,
         fmt::format("<!doctype html><html lang=en><meta name=color-scheme content='light dark'>"
                     "<title>clrscope</title><main><h1>clrscope has been restarted, or the address "
                     "is incomplete</h1><p>{}</p></main></html>",
                     kWhy),
         "text/html; charset=utf-8");
}

} // namespace

struct Server::State {
    void answer(const httplib::Request& request, httplib::Response& response) {
        if (!is_from_own_page(request)) {
            return refuse(response, Forbidden, "clrscope answers only its own page on localhost.");
        }
        if (starts_with_secret(request.path, single_use) && !is_used.exchange(true)) {
            return response.set_redirect(root, Found);
        }
        if (!starts_with_secret(request.path, root)) {
            return refuse_old_address(request, response);
        }
        const std::string name = request.path.substr(root.size());
        if (request.method == "POST") {
            return call(name, request.body, response);
        }
        static const std::map<std::string_view, std::pair<std::string_view, const char*>> files{
            {"", {page_html, "text/html; charset=utf-8"}},
            {"app.js", {page_script, "text/javascript; charset=utf-8"}},
            {"app.css", {page_style, "text/css; charset=utf-8"}},
            {"licences.txt", {page_licences, "text/plain; charset=utf-8"}}};
        const auto file = files.find(name);
        if (file == files.end()) {
            return refuse(response, NotFound, "There is no such page.");
        }
        const auto& [contents, media_type] = file->second;
        send(response, std::string(contents), media_type);
    }

    void call(const std::string& name, const std::string& body, httplib::Response& response) {
        const auto route = name.starts_with("api/") ? routes.find(name.substr(4)) : routes.end();
        if (route == routes.end()) {
            return refuse(response, NotFound, "What is being viewed has no such data.");
        }
        try {
            send_json(response, route->second(Request(body)));
        } catch (const Error& error) {
            refuse(response, BadRequest, error.what());
        } catch (const std::bad_alloc&) {
            refuse(response, Failed, "clrscope is out of memory. Use a larger machine.");
        } catch (const std::exception& error) {
            refuse(response, Failed, error.what());
        }
    }

    std::string root = "/" + random_token() + "/";
    std::string single_use = "/open-" + random_token();
    std::atomic<bool> is_used = false;
    int port = 0;
    Routes routes;
    httplib::Server http;
    std::thread listener;
};

Server::Server(uint16_t port) : state_(std::make_unique<State>()) {
    httplib::Server& http = state_->http;
    // The library's own choice would share the port with another listener. So would SO_REUSEADDR on
    // Windows, whose SO_EXCLUSIVEADDRUSE is the complement of that number.
    http.set_socket_options([](auto socket) {
        const int yes = 1;
        setsockopt(socket, SOL_SOCKET, kIsWindows ? ~SO_REUSEADDR : SO_REUSEADDR,
                   reinterpret_cast<const char*>(&yes), sizeof yes);
    });
    http.set_tcp_nodelay(true);
    http.set_keep_alive_max_count(SIZE_MAX);
    http.set_payload_max_length(kLargestRequest);
    http.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
    http.set_default_headers(
        {{"Content-Security-Policy",
          "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
          "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
         {"Cross-Origin-Resource-Policy", "same-origin"},
         {"X-Content-Type-Options", "nosniff"},
         {"Referrer-Policy", "same-origin"},
         {"Cache-Control", "no-store"}});
    const auto answer = [state = state_.get()](const auto& request, auto& response) {
        state->answer(request, response);
    };
    // Bounded, as std::regex recurses for each character.
    http.Get(".{0,200}", answer).Post(".{0,200}", answer);
    state_->port = port == 0 ? http.bind_to_any_port(kLoopback)
                             : (http.bind_to_port(kLoopback, port) ? port : -1);
    if (state_->port < 0) {
        fail("cannot listen on port {}: {}. Choose another with --port.", port,
             kIsWindows ? "it is in use, or reserved" : errno_text());
    }
}

Server::~Server() {
    if (state_->listener.joinable()) {
        state_->http.stop();
        state_->listener.join();
    }
}

void Server::serve(Routes routes) {
    state_->routes = std::move(routes);
    state_->listener = std::thread([this] { state_->http.listen_after_bind(); });
    // Until then it could not be stopped.
    while (!state_->http.is_running()) {
        std::this_thread::yield();
    }
}

std::string Server::address() const {
    return fmt::format("http://{}:{}{}", kLoopback, state_->port, state_->root);
}

std::string Server::single_use_address() const {
    return fmt::format("http://{}:{}{}", kLoopback, state_->port, state_->single_use);
}

} // namespace clrscope::serve
