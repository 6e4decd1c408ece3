#pragma once

#include "agent/exception_pins.h"
#include "agent/signal/sampler.h"
#include "base/sync.h"
#include "clr/profiler_info.h"

namespace clrscope::agent {

using ProviderName = ShortText<255>;

struct Subscription {
    ProviderName provider;
    uint64_t keywords = 0;
    uint32_t level = 0;
    // Every event that it brings is counted, so none may come twice.
    bool sole = false;
    ShortText<clr::kLongestProviderArguments> arguments = {};
};

// What one session asks of the runtime.
class Needs {
public:
    static constexpr size_t kMostSubscriptions = wire::kMostProviders + 16;

    void callbacks(clr::EventMask mask) { mask_ |= mask; }
    void events(std::string_view provider, uint64_t keywords, uint32_t level, bool sole = false,
                std::string_view arguments = {});

    clr::EventMask mask() const { return mask_; }
    std::span<const Subscription> subscriptions() const { return {items_.data(), count_}; }

private:
    clr::EventMask mask_ = 0;
    std::array<Subscription, kMostSubscriptions> items_{};
    size_t count_ = 0;
};

// The callbacks and EventPipe sessions that are on, for all clients together. An event does not
// say which EventPipe session it comes from, so no two of them may bring the same event.
class Subscriptions {
public:
    explicit Subscriptions(ExceptionPins& pins) : pins_(&pins) {}

    // Sets the callbacks that are always on. False if the runtime refuses them.
    bool begin(clr::ProfilerInfo runtime, clr::EventMask always);

    // Adds to those. False if the runtime refuses.
    bool keep_on(clr::EventMask more);

    // Returns why not, or nothing. Call `remove` in either case.
    std::string_view add(size_t slot, const Needs& needs);
    // At most three times, after that. False if it is refused.
    bool add_one(size_t slot, const Subscription& wanted);
    // Whether any session has asked for its events.
    bool has(std::string_view provider);
    void remove(size_t slot);
    // Before the rest, unless it was merged with another.
    void remove_one(size_t slot, std::string_view provider, uint64_t keywords);

private:
    struct Running {
        Subscription subscription;
        uint64_t session = 0;
        uint32_t users = 0; // a bit for each; none if the place is free
    };

    bool apply_mask(const Lock&);
    template <class Matches> void leave(const Lock&, size_t slot, const Matches& matches);
    std::string_view subscribe(const Lock&, size_t slot, const Subscription& wanted);

    ExceptionPins* pins_;
    clr::ProfilerInfo runtime_;
    Mutex mutex_; // only sessions take it, so it can be held across calls into the runtime
    clr::EventMask always_ = 0;
    clr::EventMask current_ = 0;
    std::array<clr::EventMask, kMostSessions> masks_{};
    std::array<Running, kMostSessions*(Needs::kMostSubscriptions + 3)> running_{};
};

} // namespace clrscope::agent
