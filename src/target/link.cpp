#include "target/link.h"

#include "os/sockets.h"

#include <cerrno>

namespace clrscope::target {
namespace {

constexpr size_t kReadSize = size_t{256} << 10U;

} // namespace

// A client's few bytes always fit.
void Link::send(const ByteWriter& message) {
    os::send_at_once(socket_, message.bytes());
}

void Link::receive() {
    const auto unread = std::span(buffer_).subspan(taken_, size_ - taken_);
    std::ranges::copy(unread, buffer_.begin());
    size_ = unread.size();
    taken_ = 0;
    buffer_.resize(std::max(buffer_.size(), size_ + kReadSize));
    ssize_t got = os::receive_at_once(socket_, {&buffer_[size_], kReadSize}, descriptor_);
    if (got == 0 && descriptor_) {
        got = read(descriptor_.get(), &buffer_[size_], kReadSize);
    }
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

} // namespace clrscope::target
