#include "agent/session.h"

#include "agent/system/own_thread.h"

namespace clrscope::agent {
namespace {

// Also how long a new native thread can go unnoticed.
constexpr Nanos kBatchInterval = 25 * kMillisecond;
// Without samples of time, a thread makes itself known.
constexpr Nanos kUntimedBatchInterval = 100 * kMillisecond;
// With the adaptive rate and without wall time, after a batch in which nothing has come.
constexpr Nanos kIdleBatchInterval = kSecond;
// Waking the client costs more than a batch does. A crash loses what has not been sent.
constexpr Nanos kSendInterval = 90 * kMillisecond;
constexpr size_t kSendSize = size_t{64} << 10U;
constexpr Nanos kStatusInterval = 250 * kMillisecond;
constexpr Nanos kFinalSendLimit = kSecond;
constexpr Nanos kClientReadLimit = 500 * kMillisecond;

} // namespace

Session::Session(const Parts& parts, const Request& request)
    : subscriptions_(parts.subscriptions), slot_(parts.slot), slot_number_(parts.slot_number),
      channel_(parts.channel), sampler_(parts.sampler),
      timers_(*sampler_, *parts.interrupter, slot_number_,
              (request.features & (wire::kCpu | wire::kWall)) != 0 ? request.rate : 0),
      threads_(timers_, *parts.names), resolver_(parts.runtime, sampler_->rules, channel_->out()),
      notes_(*sampler_, parts.runtime.address_in_runtime()),
      objects_(parts.runtime, resolver_, *parts.suspensions),
      dynamic_callees_(parts.runtime, resolver_, *parts.suspensions),
      features_({parts.runtime, &notes_, parts.orphans, parts.suspensions, &channel_->out(),
                 &resolver_, &threads_, &objects_, subscriptions_, slot_number_},
                request),
      forwarder_({slot_, channel_, sampler_, &threads_, &resolver_, &notes_, &wall_,
                  features_.contexts()}),
      has_adaptive_rate_((request.features & wire::kAdaptiveWallRate) != 0) {
    sampler_->wakeup = wakeup_.number();
    // Left alone, each of its pages would fault twice, first in the handler.
    std::memset(static_cast<void*>(&sampler_->rules), 0, sizeof sampler_->rules);
    if ((request.features & wire::kWall) != 0) {
        wall_.emplace(*sampler_, resolver_, threads_, *channel_, request.rate, request.threads,
                      has_adaptive_rate_, features_.contexts());
    }
}

// What is queued is lost if code is unloaded while the session ignores unloads, so it is drained
// first.
template <class Work> void Session::with_features(const Work& work) {
    if (std::ranges::any_of(features_, &Feature::waits_for_program)) {
        drain(false);
        slot_->while_ignoring_unloads(work);
    } else {
        work();
    }
}

std::string_view Session::run() {
    const std::string_view refusal = prepare();
    if (refusal.empty()) {
        start();
        while (wait()) {
            work(monotonic_now());
        }
        stop();
    }
    // A runtime that is shutting down is left alone.
    if (!slot_->must_stop()) {
        subscriptions_->remove(slot_number_);
    }
    // Only now, so that the client's next recording meets nothing of this one.
    if (refusal.empty()) {
        send_stopped();
    }
    return refusal;
}

std::string_view Session::prepare() {
    if (!wakeup_ || !timers_ || !threads_ || !resolver_ || !notes_ || (wall_ && !*wall_) ||
        !forwarder_) {
        return "it is short of memory or file descriptors";
    }
    Needs needs;
    for (Feature* feature : features_) {
        if (const std::string_view refusal = feature->claim(); !refusal.empty()) {
            return refusal;
        }
        feature->add_needs(needs);
    }
    return subscriptions_->add(slot_number_, needs);
}

void Session::start_features(std::span<Feature* const> features) {
    std::ranges::for_each(features, &Feature::start);
    features_.let_listen(features.size());
    if (!features.empty()) {
        slot_->features().open(features_);
    }
    std::ranges::for_each(features, &Feature::started);
}

void Session::start() {
    slot_->open(*sampler_);
    if (!features_.late().empty()) {
        features_.contexts()->learn_loaded_classes();
    }
    start_features(features_.slow());
    slot_->while_ignoring_unloads(
        [this] { std::ranges::for_each(features_.slow(), &Feature::sync_with_runtime); });

    const Nanos now = monotonic_now();
    wire::Message(channel_->out(), wire::Type::Started)
        .numbers(now, read_clock(CLOCK_PROCESS_CPUTIME_ID), timers_.source(), timers_.period())
        .text(timers_.shortfall())
        .numbers(sampler_->tick);
    if (wall_) {
        wall_->start(now);
    }
    timers_.begin();
    slot_->follow_threads(threads_);
    threads_.refresh(now, exited_);
    start_features(features_.quick());
    with_features(
        [this] { std::ranges::for_each(features_.quick(), &Feature::sync_with_runtime); });
    if (!features_.late().empty()) {
        features_.contexts()->before_drain();
        start_features(features_.late());
        with_features(
            [this] { std::ranges::for_each(features_.late(), &Feature::sync_with_runtime); });
    }
    // A region that begins once the client has heard of the start must not be missed.
    if (LibraryRegions* regions = features_.regions();
        regions != nullptr && regions->take_need_for_other_events()) {
        if (Contexts* contexts = features_.contexts(); contexts->needs_sync()) {
            with_features([&] { contexts->sync_with_runtime(); });
        }
        drain(false);
        change_events(*regions);
    }
    slot_->started();
    send_status(monotonic_now());
    channel_->send_some();
}

// False when the session is over.
bool Session::wait() {
    const Nanos due = wall_ ? std::min(batch_due_, wall_->due()) : batch_due_;
    const Readiness ready = channel_->connection().wait(blocked_output_ ? ForEither : ForInput,
                                                        &wakeup_, elapsed(monotonic_now(), due));
    if (ready.is_woken) {
        batch_due_ = 0;
    }
    if (ready.has_input) {
        while (const auto message = channel_->receive(0)) {
            if (message->type == wire::Type::Stop) {
                return false;
            }
            if (message->type == wire::Type::Flush) {
                ++flushes_;
                batch_due_ = 0;
            }
            for (Feature* feature : features_) {
                feature->on_message(*message);
            }
        }
    }
    return channel_->is_open() && !slot_->must_stop();
}

void Session::work(Nanos now) {
    if (notes_.take_urgency()) {
        send_due_ = batch_due_ = 0;
    }
    for (Feature* feature : features_) {
        if (feature->needs_sync()) {
            with_features([&] { feature->sync_with_runtime(); });
        }
    }
    const bool batch = now >= batch_due_;
    if (batch) {
        // Listed first: a thread's last samples are in the queue by the time it has exited.
        threads_.refresh(now, exited_);
        for (Feature* feature : features_) {
            feature->on_batch(now);
            if (feature->take_need_for_other_events()) {
                change_events(*feature);
            }
        }
    }
    const bool round = wall_ && now >= wall_->due();
    if ((batch || round) && !drain(round)) {
        // A handler is still writing, and an unload may be waiting behind it.
        batch_due_ = now + kMillisecond;
    } else if (batch) {
        batch_due_ = now + batch_interval();
        remove_exited();
        for (; flushes_ != 0; --flushes_) {
            send_status(now);
            wire::Message(channel_->out(), wire::Type::Flushed).numbers();
            send_due_ = 0;
        }
    }
    if (now >= status_due_ && !channel_->backed_up()) {
        send_status(now);
    }
    if (now >= send_due_ || blocked_output_ || channel_->out().size() >= kSendSize) {
        send_due_ = now + kSendInterval;
        channel_->send_some();
        blocked_output_ = channel_->has_output();
    }
    notes_.set_unsent(channel_->out().size());
}

// Starting or stopping events runs managed code, which waits for a GC. A GC waits for a thread that
// unloads a dynamic method, and that waits for the queue to be drained.
void Session::change_events(Feature& feature) {
    std::atomic<bool> is_done{false};
    const auto change = [&] {
        feature.change_events();
        is_done = true;
    };
    run_on_temporary_thread(change, [&] {
        while (!is_done) {
            drain(false);
            sleep_for(kMillisecond / 4);
        }
    });
}

Nanos Session::batch_interval() {
    if (has_adaptive_rate_ && !wall_) {
        return std::exchange(has_forwarded_, false) || channel_->has_output()
                   ? kUntimedBatchInterval
                   : kIdleBatchInterval;
    }
    return timers_.is_on() ? kBatchInterval : kUntimedBatchInterval;
}

bool Session::drain(bool with_round) {
    const uint32_t ticket = slot_->unload_ticket();
    notes_.collect_fates();
    const uint64_t end = sampler_->queue.head();
    std::ranges::for_each(features_, &Feature::before_drain);
    resolver_.begin_batch();
    const bool drained = sampler_->queue.drain(end, [this](uint64_t position, Bytes record) {
        has_forwarded_ = true;
        forwarder_.forward(position, record);
    });
    if (drained) {
        sampler_->queue.rewind();
        notes_.send_fates(channel_->out());
        slot_->serve_unloads(ticket);
    }
    if (wall_ && with_round) {
        wall_->round(monotonic_now());
    }
    resolver_.end_batch();
    return drained;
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
    notes_.send_losses(channel_->out());
    const CpuGaps& gaps = timers_.gaps();
    wire::Message(channel_->out(), wire::Type::Status)
        .numbers(now, read_clock(CLOCK_PROCESS_CPUTIME_ID),
                 read_clock(CLOCK_THREAD_CPUTIME_ID) + timers_.own_cpu(),
                 sampler_->lost_samples.load(), sampler_->lost_cpu.load(), threads_.skipped(),
                 sampler_->tick_cpu.load(), sampler_->kernel_tick_cpu.load(),
                 gaps.small_stacks.load(), gaps.taken_signals.load(), gaps.taken_signal_cpu.load());
}

void Session::stop() {
    timers_.end();
    // Threads that wait for room in the queue must not wait for this thread any more.
    notes_.set_closing();
    with_features([this] {
        slot_->features().close();
        for (Feature* feature : features_) {
            feature->stop(slot_->must_stop());
        }
    });
    if (channel_->is_open()) {
        drain(false);
        std::ranges::for_each(features_, &Feature::finish);
        if (wall_) {
            wall_->finish(monotonic_now());
        }
        send_status(monotonic_now());
        channel_->send_some();
    }
    threads_.close();
    slot_->close();
}

void Session::send_stopped() {
    wire::Message(channel_->out(), wire::Type::Stopped).numbers();
    channel_->send_all(kFinalSendLimit);
    channel_->hand_over_rest();
    if (slot_->must_stop() && std::ranges::any_of(features_, &Feature::delays_exit)) {
        // The client hangs up when it has read all.
        channel_->receive(kClientReadLimit);
    }
}

} // namespace clrscope::agent
