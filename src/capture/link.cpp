#include "capture/link.h"

#include "base/unix_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace clrscope::capture {
namespace {

constexpr size_t kReadSize = size_t{256} << 10U;

} // namespace

bool wait_readable(const Fd& socket, Nanos deadline) {
    pollfd watched{socket.get(), POLLIN, 0};
    int ready = 0;
    do {
        const timespec timeout = to_timespec(elapsed(monotonic_now(), deadline));
        ready = ppoll(&watched, 1, &timeout, nullptr);
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
}

void Link::send_start(const Sampling& sampling) {
    ByteWriter out;
    {
        wire::Message start(out, wire::Type::Start);
        start.numbers(sampling.features(), sampling.rate);
        for (const auto* patterns : {&sampling.watched, &sampling.hooked}) {
            start.numbers(patterns->size());
            for (const std::string& pattern : *patterns) {
                start.text(pattern);
            }
        }
        start.numbers(sampling.providers.size());
        for (const Provider& provider : sampling.providers) {
            start.text(provider.name)
                .numbers(provider.keywords, provider.level)
                .text(provider.arguments);
        }
    }
    send(out);
}

void Link::send_stop() {
    ByteWriter out;
    wire::Message(out, wire::Type::Stop).numbers();
    send(out);
}

void Link::send_release(uint64_t ticket) {
    ByteWriter out;
    wire::Message(out, wire::Type::Release).numbers(ticket);
    send(out);
}

void Link::send_freeze(Nanos lifetime, uint64_t bytes) {
    ByteWriter out;
    wire::Message(out, wire::Type::Freeze).numbers(lifetime, bytes);
    send(out);
}

// These few bytes always fit, and an agent that has gone shows on the next read.
void Link::send(const ByteWriter& message) {
    ::send(socket_.get(), message.bytes().data(), message.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Link::receive() {
    const auto unread = std::span(buffer_).subspan(taken_, size_ - taken_);
    std::ranges::copy(unread, buffer_.begin());
    size_ = unread.size();
    taken_ = 0;
    buffer_.resize(std::max(buffer_.size(), size_ + kReadSize));
    const ssize_t got =
        receive_with_descriptor(socket_.get(), {&buffer_[size_], kReadSize}, descriptor_);
    if (got > 0 && size_ < wire::kLargestMessage) {
        size_ += static_cast<size_t>(got);
    } else if (got >= 0 || (errno != EAGAIN && errno != EINTR)) {
        open_ = false;
    }
}

std::optional<wire::Received> Link::next_message() {
    Bytes stream = Bytes(buffer_).subspan(taken_, size_ - taken_);
    const auto message = wire::take_message(stream);
    taken_ = size_ - stream.size();
    return message;
}

} // namespace clrscope::capture
