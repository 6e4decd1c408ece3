#include "agent/channel.h"

#include "clr/names.h"

namespace clrscope::agent {

void Channel::send_some() {
    if (!is_open() || !has_output()) {
        return;
    }
    const auto sent = connection_.send(out_.bytes());
    out_.drop_front(sent.value_or(0));
    open_ = sent.has_value();
}

void Channel::send_all(Nanos limit) {
    const Nanos deadline = monotonic_now() + limit;
    do {
        send_some();
    } while (is_open() && has_output() && wait(ForOutput, deadline));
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

void Channel::hand_over_rest() {
    if (is_open() && has_output() && connection_.hand_over(out_.bytes())) {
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
        const auto got = connection_.receive(std::span(in_).subspan(in_size_));
        if (got.value_or(0) != 0) {
            in_size_ += got.value_or(0);
        } else if (!got || in_size_ == in_.size()) {
            open_ = false;
        } else if (!wait(ForInput, deadline)) {
            break;
        }
    }
    return std::nullopt;
}

bool Channel::wait(Awaited what, Nanos deadline) {
    const Nanos left = elapsed(monotonic_now(), deadline);
    return left != 0 && connection_.wait(what, nullptr, left).is_early;
}

} // namespace clrscope::agent
