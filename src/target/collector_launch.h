#pragma once

#include "os/sockets.h"
#include "wire/collector.h"

#include <memory>

namespace clrscope::target {

struct CollectorChoice {
    wire::gc::Mode mode = wire::gc::Mode::Collect;
    uint64_t interval = 0; // bytes; zero for the default
    uint64_t heap_limit = 0;
    bool verifies = false;
    bool has_no_timer = false;
};

// With these, every .NET process among a command and its descendants runs on the collector.
os::Variables collector_variables(const CollectorChoice& choice, const os::Listener& listener);

// The process waits for as long as the socket is open.
struct CollectorNews {
    Fd socket;
    os::Process sender; // without arguments if it has ended
    wire::gc::Message message;
    std::shared_ptr<const wire::gc::Counts> counts; // if it has just started
};

// Nothing if no whole message came.
std::optional<CollectorNews> take_news(Fd socket);

} // namespace clrscope::target
