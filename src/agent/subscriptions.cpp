#include "agent/subscriptions.h"

#include "agent/system/own_thread.h"

namespace clrscope::agent {
namespace {

bool overlap(const Subscription& one, const Subscription& other) {
    return one.provider.view() == other.provider.view() &&
           (one.sole || other.sole || (one.keywords & other.keywords) != 0);
}

bool covers(const Subscription& running, const Subscription& wanted) {
    return (wanted.keywords & ~running.keywords) == 0 && wanted.level <= running.level &&
           (running.sole || !wanted.sole) &&
           (wanted.arguments.empty() || wanted.arguments.view() == running.arguments.view());
}

} // namespace

void Needs::events(std::string_view provider, uint64_t keywords, uint32_t level, bool sole,
                   std::string_view arguments) {
    Subscription added{{}, keywords, level, sole};
    added.provider.append(provider);
    added.arguments.append(arguments);
    for (size_t index = 0; index < count_;) {
        if (overlap(items_[index], added)) {
            added.keywords |= items_[index].keywords;
            added.level = std::max(added.level, items_[index].level);
            added.sole = added.sole || items_[index].sole;
            added.arguments = added.arguments.empty() ? items_[index].arguments : added.arguments;
            items_[index] = items_[--count_];
            index = 0;
        } else {
            ++index;
        }
    }
    if (count_ < items_.size()) {
        items_[count_++] = added;
    }
}

bool Subscriptions::begin(clr::ProfilerInfo runtime, clr::EventMask always) {
    runtime_ = runtime;
    always_ = always;
    current_ = always;
    return runtime.set_events(always);
}

bool Subscriptions::keep_on(clr::EventMask more) {
    const Lock lock(mutex_);
    always_ |= more;
    return apply_mask(lock);
}

bool Subscriptions::apply_mask(const Lock&) {
    // The runtime refuses a mask that lacks a flag which is for good.
    clr::EventMask wanted = always_ | (current_ & clr::kEnableObjectAllocated);
    for (const clr::EventMask mask : masks_) {
        wanted |= mask;
    }
    if (wanted != current_ && ((wanted & clr::kMonitorExceptions) == 0 || pins_->turn_on()) &&
        runtime_.set_events(wanted)) {
        current_ = wanted;
    }
    if ((current_ & clr::kMonitorExceptions) == 0) {
        pins_->turn_off();
    }
    return wanted == current_;
}

std::string_view Subscriptions::add(size_t slot, const Needs& needs) {
    const Lock lock(mutex_);
    masks_[slot] = needs.mask();
    if (!apply_mask(lock)) {
        return "its runtime refuses the callbacks that this needs";
    }
    for (const Subscription& wanted : needs.subscriptions()) {
        if (const std::string_view refusal = subscribe(lock, slot, wanted); !refusal.empty()) {
            return refusal;
        }
    }
    return {};
}

bool Subscriptions::add_one(size_t slot, const Subscription& wanted) {
    const Lock lock(mutex_);
    return subscribe(lock, slot, wanted).empty();
}

bool Subscriptions::has(std::string_view provider) {
    const Lock lock(mutex_);
    return std::ranges::any_of(running_, [&](const Running& each) {
        return each.users != 0 && each.subscription.provider.view() == provider;
    });
}

std::string_view Subscriptions::subscribe(const Lock&, size_t slot, const Subscription& wanted) {
    for (Running& running : running_) {
        if (running.users != 0 && overlap(running.subscription, wanted)) {
            if (!covers(running.subscription, wanted)) {
                return "another recording takes some of the same events with other settings";
            }
            running.users |= 1U << slot;
            return {};
        }
    }
    Running& place = *std::ranges::find(running_, 0U, &Running::users);
    place = {wanted, 0, 0};
    run_on_temporary_thread([&] {
        place.session = runtime_.start_events(wanted.provider.view(), wanted.keywords, wanted.level,
                                              wanted.arguments.view());
    });
    if (place.session == 0) {
        return "its runtime starts no further EventPipe session";
    }
    place.users = 1U << slot;
    return {};
}

template <class Matches>
void Subscriptions::leave(const Lock&, size_t slot, const Matches& matches) {
    bool has_stopped_one = false; // of the runtime's provider
    bool has_others = false;
    for (Running& running : running_) {
        const bool is_runtimes = running.subscription.provider.view() == clr::kRuntimeProvider;
        if (matches(running.subscription)) {
            if (running.users == 1U << slot) {
                run_on_temporary_thread([&] { runtime_.stop_events(running.session); });
                has_stopped_one |= is_runtimes;
            }
            running.users &= ~(1U << slot);
        }
        has_others |= is_runtimes && running.users != 0;
    }
    // While it has other sessions, the runtime notices that a keyword is off only as one starts.
    if (has_stopped_one && has_others) {
        run_on_temporary_thread([&] {
            if (const uint64_t empty = runtime_.start_events(clr::kRuntimeProvider, 0, 1, "")) {
                runtime_.stop_events(empty);
            }
        });
    }
}

void Subscriptions::remove(size_t slot) {
    const Lock lock(mutex_);
    masks_[slot] = 0;
    apply_mask(lock);
    leave(lock, slot, [](const Subscription&) { return true; });
}

void Subscriptions::remove_one(size_t slot, std::string_view provider, uint64_t keywords) {
    leave(Lock(mutex_), slot, [&](const Subscription& each) {
        return each.provider.view() == provider && each.keywords == keywords && !each.sole;
    });
}

} // namespace clrscope::agent
