#pragma once

#include "base/fd.h"
#include "capture/sampling.h"
#include "wire/protocol.h"

#include <string>
#include <vector>

namespace clrscope::capture {

// False if the deadline passes first.
bool wait_readable(const Fd& socket, Nanos deadline);

// The connection to one agent.
class Link {
public:
    explicit Link(Fd socket) : socket_(std::move(socket)) {}

    const Fd& socket() const { return socket_; }
    bool is_open() const { return open_; }

    void send_start(const Sampling& sampling);
    void send_stop();
    // Asks for a forked copy, or renews what it may take from now on.
    void send_freeze(Nanos lifetime, uint64_t bytes);
    void send_release(uint64_t ticket);

    // Reads what has arrived, without waiting. Earlier messages become invalid.
    void receive();
    std::optional<wire::Received> next_message();
    // The last descriptor that came with a message.
    Fd take_descriptor() { return std::move(descriptor_); }

private:
    void send(const ByteWriter& message);

    Fd socket_;
    Fd descriptor_;
    bool open_ = true;
    std::vector<uint8_t> buffer_;
    size_t size_ = 0;
    size_t taken_ = 0;
};

} // namespace clrscope::capture
