#include "agent/session_slot.h"
#include "agent/system/wakeup.h"

namespace clrscope::agent {
namespace {

// The longest that a thread of the target waits for the agent, should the agent's thread stall.
constexpr Nanos kStartLimit = 2 * kSecond;
constexpr Nanos kEndLimit = 2 * kSecond;
constexpr Nanos kUnloadLimit = kSecond;

} // namespace

bool SessionSlot::claim() {
    const Lock lock(mutex_);
    if (stage_.get() != Free || must_stop()) {
        return false;
    }
    stage_.set(Greeting);
    return true;
}

void SessionSlot::follow_threads(ThreadTable& threads) {
    const Lock lock(mutex_);
    threads_ = &threads;
}

void SessionSlot::open(Sampler& sampler) {
    const Lock lock(mutex_);
    sampler_ = &sampler;
    abandoned_ = 0;
    settled_.reset();
}

void SessionSlot::close() {
    const Lock lock(mutex_);
    sampler_ = nullptr;
    threads_ = nullptr;
    serve_unloads(unload_ticket());
}

void SessionSlot::wake(const Lock&) {
    if (sampler_ != nullptr) {
        Wakeup::send(sampler_->wakeup);
    }
}

void SessionSlot::set_ignoring_unloads(bool ignores) {
    const Lock lock(mutex_);
    ignores_unloads_ = ignores;
    if (ignores && sampler_ != nullptr && unloads_served_.get() != unload_ticket()) {
        abandoned_ = sampler_->queue.head();
        serve_unloads(unload_ticket());
    }
}

void SessionSlot::wait_for_start() {
    stage_.wait_until(kStartLimit, [](uint32_t stage) { return stage != Greeting; });
}

void SessionSlot::stop_permanently() {
    const Lock lock(mutex_);
    must_stop_ = true;
    wake(lock);
}

void SessionSlot::wait_for_end() {
    if (!stage_.wait_until(kEndLimit, [](uint32_t stage) { return stage != Sampling; })) {
        abandoned_ = UINT64_MAX;
    }
}

// Code that is being unloaded is on no stack, so no later sample can hold it. Earlier ones may,
// and the runtime cannot be asked about it afterwards. A dynamic method has been on none since a
// collection, so one wait serves all until the next, and the finalizer does not fall behind.
void SessionSlot::before_unload(Lifetime longest_affected, std::optional<uint64_t> running_epoch) {
    std::optional<uint32_t> ticket;
    {
        const Lock lock(mutex_);
        const bool is_settled = longest_affected == Lifetime::UntilMethodUnload && running_epoch &&
                                running_epoch == settled_;
        if (sampler_ != nullptr && sampler_->unfinished.load() != 0 && !is_settled) {
            if (ignores_unloads_) {
                abandoned_ = sampler_->queue.head();
            } else {
                ticket = ++unloads_asked_;
                wake(lock);
            }
        }
    }
    const bool served = !ticket || unloads_served_.wait_until(kUnloadLimit, [&](uint32_t done) {
        return static_cast<int32_t>(done - *ticket) >= 0;
    });
    const Lock lock(mutex_);
    if (sampler_ == nullptr) {
        return;
    }
    if (!served) {
        abandoned_ = sampler_->queue.head();
    } else if (ticket && !ignores_unloads_) {
        settled_ = running_epoch;
    }
    sampler_->rules.expire(Lifetime::UntilMethodUnload);
    if (longest_affected == Lifetime::UntilAssemblyUnload) {
        sampler_->rules.expire(longest_affected);
    }
}

} // namespace clrscope::agent
