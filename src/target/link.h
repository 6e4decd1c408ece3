#pragma once

#include "base/fd.h"
#include "os/waiting.h"
#include "wire/protocol.h"

#include <vector>

namespace clrscope::target {

// Reads the start of an agent's first message. False for an agent of another release.
inline bool take_greeting(ByteReader& hello) {
    return hello.text() == wire::kGreeting && hello.varint() == wire::kVersion;
}

// The connection to one agent.
class Link {
public:
    explicit Link(Fd socket) : socket_(std::move(socket)) {}

    const Fd& socket() const { return socket_; }
    bool is_open() const { return open_; }

    void send(const ByteWriter& message);
    void send(wire::Type type, auto... numbers) {
        ByteWriter out;
        wire::Message(out, type).numbers(numbers...);
        send(out);
    }

    // Reads what has arrived, without waiting. Earlier messages become invalid.
    void receive();
    std::optional<wire::Received> next_message();
    // The last descriptor that came with a message.
    Fd take_descriptor() { return std::move(descriptor_); }

private:
    Fd socket_;
    Fd descriptor_;
    bool open_ = true;
    std::vector<uint8_t> buffer_;
    size_t size_ = 0;
    size_t taken_ = 0;
};

} // namespace clrscope::target
