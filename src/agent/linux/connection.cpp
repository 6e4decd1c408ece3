#include "agent/system/connection.h"

#include "base/system_calls.h"
#include "base/unix_socket.h"

#include <cerrno>
#include <fcntl.h>
#include <poll.h>

namespace clrscope::agent {

namespace {

std::optional<size_t> count_of(ssize_t result) {
    if (result < 0 && errno != EAGAIN && errno != EINTR) {
        return std::nullopt;
    }
    return static_cast<size_t>(std::max<ssize_t>(result, 0));
}

} // namespace

std::optional<size_t> Connection::send(Bytes bytes) const {
    return count_of(::send(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
}

std::optional<size_t> Connection::receive(std::span<uint8_t> room) const {
    const ssize_t got = recv(fd(), room.data(), room.size(), MSG_DONTWAIT);
    return got != 0 ? count_of(got) : std::nullopt;
}

Readiness Connection::wait(Awaited what, const Wakeup* wakeup, Nanos limit) const {
    const timespec timeout = to_timespec(limit);
    const auto events = static_cast<short>(((what & ForInput) != 0 ? POLLIN : 0) |
                                           ((what & ForOutput) != 0 ? POLLOUT : 0));
    std::array<pollfd, 2> watched{
        {{fd(), events, 0}, {wakeup != nullptr ? wakeup->number() : -1, POLLIN, 0}}};
    const bool is_early = ppoll(watched.data(), wakeup != nullptr ? 2 : 1, &timeout, nullptr) != 0;
    if (eventfd_t count = 0; watched[1].revents != 0) {
        eventfd_read(watched[1].fd, &count);
    }
    return {is_early, (watched[0].revents & ~POLLOUT) != 0, watched[1].revents != 0};
}

bool Connection::hand_over(Bytes bytes) const {
    // A write past this limit would raise a signal in the process.
    if (rlimit largest{};
        getrlimit(RLIMIT_FSIZE, &largest) != 0 || largest.rlim_cur < bytes.size()) {
        return false;
    }
    const Fd file = make_memory_file("clrscope");
    const Bytes rest = bytes.subspan(1);
    // The socket is full. The kernel gives it twice its usual room at most.
    const int room = INT32_MAX;
    setsockopt(fd(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    fcntl(fd(), F_SETFL, O_NONBLOCK);
    uint8_t first = bytes[0];
    return pwrite(file.get(), rest.data(), rest.size(), 0) == static_cast<ssize_t>(rest.size()) &&
           send_with_descriptor(fd(), {&first, 1}, file.get());
}

} // namespace clrscope::agent
