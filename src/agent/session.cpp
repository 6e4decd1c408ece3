#include "agent/session.h"

#include "agent/stack_message.h"

#include <poll.h>
#include <sys/eventfd.h>

namespace clrscope::agent {
namespace {

// Also how long a new native thread can go unnoticed.
constexpr Nanos kBatchInterval = 25 * kMillisecond;
// Waking the client costs more than a batch does. A crash loses what has not been sent.
constexpr Nanos kSendInterval = 90 * kMillisecond;
constexpr size_t kSendSize = size_t{64} << 10U;
constexpr Nanos kStatusInterval = 250 * kMillisecond;
constexpr Nanos kLastWordsLimit = kSecond;

} // namespace

Session::Session(const Parts& parts, SessionOptions options)
    : seat_(parts.seat), seat_number_(parts.seat_number), channel_(parts.channel),
      sampler_(parts.sampler), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      timers_(*sampler_, seat_number_, options.rate), threads_(timers_, *parts.names),
      resolver_(parts.runtime, sampler_->rules, channel_->out()) {
    sampler_->wake_fd = wake_.get();
    // Left alone, each of its pages would fault twice, first in the handler.
    std::memset(static_cast<void*>(&sampler_->rules), 0, sizeof sampler_->rules);
    if ((options.features & wire::kWall) != 0) {
        wall_.emplace(*sampler_, resolver_, threads_, *channel_, options.rate);
    }
    static_cast<void>(frames_.resize(wire::kDeepestStack));
}

Session::operator bool() const {
    return wake_ && threads_ && resolver_ && (!wall_ || *wall_) && !frames_.empty();
}

void Session::run() {
    start();
    while (wait()) {
        work(monotonic_now());
    }
    stop();
}

void Session::start() {
    const Nanos now = monotonic_now();
    wire::Message(channel_->out(), wire::Type::Started)
        .numbers(now, read_clock(CLOCK_PROCESS_CPUTIME_ID), timers_.source(), timers_.period())
        .text(timers_.shortfall());
    publish_sampler(seat_number_, *sampler_);
    seat_->open(*sampler_, threads_);
    threads_.refresh(now, exited_);
    seat_->started();
    send_status(monotonic_now());
    channel_->send_some();
}

// False when the session is over.
bool Session::wait() {
    const Nanos due = wall_ ? std::min(batch_due_, wall_->due()) : batch_due_;
    const timespec timeout = to_timespec(elapsed(monotonic_now(), due));
    std::array<pollfd, 2> watched{{{channel_->fd(), POLLIN, 0}, {wake_.get(), POLLIN, 0}}};
    if (blocked_output_) {
        watched[0].events |= POLLOUT;
    }
    ppoll(watched.data(), watched.size(), &timeout, nullptr);
    if (watched[1].revents != 0) {
        eventfd_t count = 0;
        eventfd_read(wake_.get(), &count);
        batch_due_ = 0;
    }
    if ((watched[0].revents & ~POLLOUT) != 0) {
        while (const auto message = channel_->receive(0)) {
            if (message->type == wire::Type::Stop) {
                return false;
            }
        }
    }
    return channel_->is_open() && !seat_->must_stop();
}

void Session::work(Nanos now) {
    const bool batch = now >= batch_due_;
    if (batch) {
        // Listed first: a thread's last samples are in the queue by the time it has exited.
        threads_.refresh(now, exited_);
    }
    const bool round = wall_ && now >= wall_->due();
    if ((batch || round) && !drain(round)) {
        // A handler is still writing, and an unload may be waiting behind it.
        batch_due_ = now + kMillisecond;
    } else if (batch) {
        batch_due_ = now + kBatchInterval;
        remove_exited();
    }
    if (now >= status_due_ && !channel_->backed_up()) {
        send_status(now);
    }
    if (now >= send_due_ || blocked_output_ || channel_->out().size() >= kSendSize) {
        send_due_ = now + kSendInterval;
        channel_->send_some();
        blocked_output_ = channel_->has_output();
    }
}

bool Session::drain(bool with_round) {
    const uint32_t ticket = seat_->unload_ticket();
    const uint64_t end = sampler_->queue.head();
    resolver_.begin_batch();
    const bool drained = sampler_->queue.drain(
        end, [this](uint64_t position, Bytes record) { forward(position, record); });
    if (drained) {
        sampler_->queue.rewind();
        seat_->serve_unloads(ticket);
    }
    if (wall_ && with_round) {
        wall_->round(monotonic_now());
    }
    resolver_.end_batch();
    return drained;
}

void Session::forward(uint64_t position, Bytes record) {
    ByteReader reader(record);
    auto sample = reader.fixed<QueuedSample>();
    if (channel_->backed_up() || (sample.unfinished && seat_->is_abandoned(position))) {
        ++sampler_->lost_samples;
        sampler_->lost_cpu += sample.cpu;
    } else if (threads_.announce(sample.thread, sample.time, channel_->out())) {
        unwind::Frames frames{frames_, sample.frame_count};
        std::ranges::copy(reader.take(frames.count * sizeof(Address)),
                          reinterpret_cast<uint8_t*>(frames_.data()));
        if (sample.unfinished) {
            auto rest = reader.fixed<Remainder>();
            const unwind::StackView stack(rest.stack_low, reader.take(reader.remaining()));
            if (!resolver_.finish(rest.registers, stack, frames)) {
                sample.flags |= wire::Truncated;
            }
        }
        const ThreadTable::Entry thread = threads_.at(sample.thread);
        write_stack(channel_->out(), thread.serial, sample.time, sample.flags, sample.cpu, frames);
        if (wall_) {
            wall_->cpu_sample_sent(thread, sample.time, sample.cpu);
        }
    }
    sampler_->unfinished -= sample.unfinished ? 1 : 0;
}

void Session::remove_exited() {
    for (const ThreadTable::Entry& thread : exited_) {
        if (wall_) {
            wall_->thread_ended(thread);
        }
        if (threads_.remove(thread)) {
            wire::Message(channel_->out(), wire::Type::ThreadEnded).numbers(thread.serial);
        }
    }
}

void Session::send_status(Nanos now) {
    status_due_ = now + kStatusInterval;
    wire::Message(channel_->out(), wire::Type::Status)
        .numbers(now, read_clock(CLOCK_PROCESS_CPUTIME_ID), read_clock(CLOCK_THREAD_CPUTIME_ID),
                 sampler_->lost_samples.load(), sampler_->lost_cpu.load(), threads_.skipped());
}

void Session::stop() {
    withdraw_sampler(seat_number_);
    threads_.close();
    if (channel_->is_open()) {
        drain(false);
        if (wall_) {
            wall_->finish(monotonic_now());
        }
        send_status(monotonic_now());
        const wire::Message stopped(channel_->out(), wire::Type::Stopped);
    }
    seat_->close();
    channel_->send_all(kLastWordsLimit);
}

} // namespace clrscope::agent
