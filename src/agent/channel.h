#pragma once

#include "agent/system/connection.h"
#include "wire/protocol.h"

namespace clrscope::agent {

// The connection to one client. It never blocks the session: what the client has not read waits
// here, and past a limit the session drops samples and counts them.
class Channel {
public:
    explicit Channel(Endpoint endpoint) : connection_(std::move(endpoint)) {}

    Connection& connection() { return connection_; }
    ByteWriter& out() { return out_; }
    bool has_output() const { return out_.size() != 0; }
    bool backed_up() const { return out_.size() > kMostWaiting; }
    bool is_open() const { return open_ && out_.ok(); }

    void send_some();
    void send_all(Nanos limit);
    // A second line of the reason has the next step, if that is not to wait.
    void refuse(std::string_view reason);
    // Hands over what is left without waiting, as the stream's last act. See wire/protocol.h.
    void hand_over_rest();
    // The fields stay valid until the next call.
    std::optional<wire::Received> receive(Nanos limit);

private:
    static constexpr size_t kMostWaiting = size_t{4} << 20U;

    bool wait(Awaited what, Nanos deadline);

    Connection connection_;
    bool open_ = true;
    ByteWriter out_;
    std::array<uint8_t, 65'536> in_{};
    size_t in_size_ = 0;
    size_t in_taken_ = 0;
};

} // namespace clrscope::agent
