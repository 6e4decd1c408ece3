#include "agent/features/throw_trap.h"

#include "wire/holds.h"

namespace clrscope::agent {
namespace {

constexpr Nanos kPollInterval = 20 * kMillisecond;

} // namespace

void ThrowTrap::on_callback(const Callback& callback) {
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
    while (!released_.wait_until(kPollInterval, [&](uint32_t last) { return last >= ticket; }) &&
           !notes_->is_closing()) {
        if (monotonic_now() >= deadline) {
            overdue_ = ticket;
            return;
        }
    }
}

void ThrowTrap::on_message(const wire::Received& message) {
    if (message.type == wire::Type::Release) {
        released_.set(ByteReader(message.fields).varint32());
    }
}

bool ThrowTrap::is_first(clr::ClassId type) {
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

} // namespace clrscope::agent
