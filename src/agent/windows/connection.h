#pragma once

#include "agent/readiness.h"
#include "agent/system/wakeup.h"
#include "base/memory.h"

#include <array>

namespace clrscope::agent {

using Endpoint = OwnedHandle;

// As in ../linux/connection.h, over a pipe that is open for overlapped I/O.
class Connection {
public:
    explicit Connection(Endpoint pipe) : pipe_(std::move(pipe)) {}
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    std::optional<size_t> send(Bytes bytes);
    std::optional<size_t> receive(std::span<uint8_t> room);
    Readiness wait(Awaited what, const Wakeup* wakeup, Nanos limit);
    // Only what has found room in the pipe outlives the process.
    static bool hand_over(Bytes) { return false; }

private:
    // Windows owns this and its buffer while it is pending.
    struct Transfer {
        Transfer();

        OwnedHandle event;
        std::array<uint64_t, 4> overlapped{};
        bool is_pending = false;
    };

    void begin(Transfer& transfer, std::span<uint8_t> bytes);
    // The count of its bytes, once, when it has ended.
    std::optional<size_t> finish(Transfer& transfer, bool waits = false);
    void read_ahead();

    OwnedHandle pipe_;
    Timer timer_;
    bool is_broken_ = false;
    Transfer reading_;
    Transfer writing_;
    std::array<uint8_t, 4096> in_{};
    Bytes unread_; // of `in_`
    std::array<uint8_t, 65'536> out_{};
};

} // namespace clrscope::agent
