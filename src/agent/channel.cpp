#include "agent/channel.h"

#include "base/unix_socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/system_calls.h"
#include "clr/names.h"
#include <cerrno>

namespace clrscope::agent {

void Channel::send_some() {
    if (!is_open() || !has_output()) {
        return;
    }
    const ssize_t sent = send(fd(), out_.bytes().data(), out_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
        out_.drop_front(static_cast<size_t>(sent));
    } else if (errno != EAGAIN && errno != EINTR) {
        open_ = false;
    }
}

void Channel::send_all(Nanos limit) {
    const Nanos deadline = monotonic_now() + limit;
    do {
        send_some();
    } while (is_open() && has_output() && wait(POLLOUT, deadline));
}

void Channel::refuse(std::string_view reason) {
    const size_t end = std::min(reason.find('\n'), reason.size());
    {
        wire::Message message(out_, wire::Type::Refused);
        message.text(clr::part_of(reason, 0, end));
        if (end != reason.size()) {
            message.text(clr::part_of(reason, end + 1));
        }
    }
    send_some();
}

void Channel::send_rest_as_file() {
    // A write past this limit would raise a signal in the process.
    rlimit largest{};
    if (!is_open() || !has_output() || getrlimit(RLIMIT_FSIZE, &largest) != 0 ||
        largest.rlim_cur < out_.size()) {
        return;
    }
    const Fd file = make_memory_file("clrscope");
    const Bytes rest = out_.bytes().subspan(1);
    // The socket is full. The kernel gives it twice its usual room at most.
    const int room = INT32_MAX;
    setsockopt(fd(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    fcntl(fd(), F_SETFL, O_NONBLOCK);
    uint8_t first = out_.bytes()[0];
    if (pwrite(file.get(), rest.data(), rest.size(), 0) == static_cast<ssize_t>(rest.size()) &&
        send_with_descriptor(fd(), {&first, 1}, file.get())) {
        out_.clear();
    }
}

std::optional<wire::Received> Channel::receive(Nanos limit) {
    const Nanos deadline = monotonic_now() + limit;
    std::copy(in_.begin() + in_taken_, in_.begin() + in_size_, in_.begin());
    in_size_ -= std::exchange(in_taken_, 0);
    while (open_) {
        Bytes stream = Bytes(in_).first(in_size_);
        if (const auto message = wire::take_message(stream)) {
            in_taken_ = in_size_ - stream.size();
            return message;
        }
        // A message too large for the buffer reads as the end of the stream.
        const ssize_t got = recv(fd(), in_.data() + in_size_, in_.size() - in_size_, MSG_DONTWAIT);
        if (got > 0) {
            in_size_ += static_cast<size_t>(got);
        } else if (got == 0 || in_size_ == in_.size() || (errno != EAGAIN && errno != EINTR)) {
            open_ = false;
        } else if (!wait(POLLIN, deadline)) {
            break;
        }
    }
    return std::nullopt;
}

bool Channel::wait(short events, Nanos deadline) const {
    const Nanos left = elapsed(monotonic_now(), deadline);
    const timespec timeout = to_timespec(left);
    pollfd watched{fd(), events, 0};
    return left != 0 && ppoll(&watched, 1, &timeout, nullptr) != 0;
}

} // namespace clrscope::agent
