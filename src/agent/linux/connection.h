#pragma once

#include "agent/readiness.h"
#include "agent/system/wakeup.h"
#include "base/clock.h"
#include "base/memory.h"

namespace clrscope::agent {

using Endpoint = Fd;

// A stream to one client. Only `wait` waits.
class Connection {
public:
    explicit Connection(Endpoint socket) : socket_(std::move(socket)) {}

    int fd() const { return socket_.get(); }
    // Both give a count, which can be zero, or nothing once the client has gone.
    std::optional<size_t> send(Bytes bytes) const;
    std::optional<size_t> receive(std::span<uint8_t> room) const;
    // `wakeup` may be null.
    Readiness wait(Awaited what, const Wakeup* wakeup, Nanos limit) const;
    // As the stream's last act, for bytes that have found no room. False if they are lost.
    bool hand_over(Bytes bytes) const;

private:
    Fd socket_;
};

} // namespace clrscope::agent
