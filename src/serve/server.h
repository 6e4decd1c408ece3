#pragma once

#include "serve/request.h"

#include <memory>

namespace clrscope::serve {

// Serves the page and its routes on loopback, to whoever knows a random token.
class Server {
public:
    // Zero takes a free port.
    explicit Server(uint16_t port);
    ~Server();

    // On threads of its own, for as long as it lives.
    void serve(Routes routes);

    std::string address() const;
    // Leads there once. Every user of the machine can read a browser's command line.
    std::string single_use_address() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace clrscope::serve
