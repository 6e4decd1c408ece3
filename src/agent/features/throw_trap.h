#pragma once

#include "agent/feature.h"
#include "wire/protocol.h"

namespace clrscope::agent {

// Holds the first throw of each class until the client has seen its name, and perhaps taken a dump.
class ThrowTrap final : public Feature {
public:
    explicit ThrowTrap(const FeatureContext& context)
        : runtime_(context.runtime), notes_(context.notes) {}

    void add_needs(Needs& needs) const override { needs.callbacks(clr::kMonitorExceptions); }

    void on_callback(const Callback& callback) override {
        const bool is_throw =
            callback.slot == clr::callback::kExceptionThrown && callback.arguments[0] != 0;
        const clr::ClassId type = is_throw ? runtime_.class_of(callback.arguments[0]) : 0;
        // A client that is stopped would cost the whole wait again for each class.
        if (type == 0 || overdue_ > released_.get() || !is_first(type)) {
            return;
        }
        uint32_t ticket = 0;
        {
            const Lock lock(mutex_);
            ticket = ++tickets_;
            const std::array<uint64_t, 1> numbers{ticket};
            if (!notes_->add({wire::Type::Trapped, {numbers}, {type, Subject::Class}})) {
                return;
            }
        }
        notes_->send_at_once();
        const Nanos deadline = monotonic_now() + wire::kLongestThrowHold;
        while (!released_.wait_until(kPollInterval, [&](uint32_t last) {
            return last >= ticket;
        }) && !notes_->is_closing()) {
            if (monotonic_now() >= deadline) {
                overdue_ = ticket;
                return;
            }
        }
    }

    void on_message(const wire::Received& message) override {
        if (message.type == wire::Type::Release) {
            released_.set(ByteReader(message.fields).varint32());
        }
    }

private:
    static constexpr Nanos kPollInterval = 20 * kMillisecond;

    bool is_first(clr::ClassId type) {
        for (size_t step = 0, start = mix_bits(type); step < seen_.size(); ++step) {
            std::atomic<clr::ClassId>& slot = seen_[(start + step) % seen_.size()];
            clr::ClassId there = slot.load(std::memory_order_relaxed);
            if (there == 0 && slot.compare_exchange_strong(there, type)) {
                return true;
            }
            if (there == type) {
                break;
            }
        }
        return false;
    }

    clr::ProfilerInfo runtime_;
    Notes* notes_;
    // Classes past this many are not held.
    std::array<std::atomic<clr::ClassId>, 4096> seen_{};
    Mutex mutex_; // keeps the notes in the order of their tickets
    uint32_t tickets_ = 0;
    Progress released_;
    std::atomic<uint32_t> overdue_{0}; // the last ticket that was not released in time
};

} // namespace clrscope::agent
