#pragma once

#include "agent/features/awaits.h"
#include "agent/features/callback_log.h"
#include "agent/features/collections.h"
#include "agent/features/exact_allocations.h"
#include "agent/features/exact_calls.h"
#include "agent/features/exceptions.h"
#include "agent/features/inventory.h"
#include "agent/features/lock_waits.h"
#include "agent/features/native_memory.h"
#include "agent/features/provider_events.h"
#include "agent/features/requests.h"
#include "agent/features/sampled_allocations.h"
#include "agent/features/thread_pool.h"
#include "agent/features/throw_trap.h"

namespace clrscope::agent {

// A Start message.
struct Request {
    explicit Request(ByteReader fields)
        : features(fields.varint()), rate(fields.varint32()), threads(fields), methods(fields),
          providers(fields) {}

    uint64_t features;
    uint32_t rate;
    Patterns threads;
    Patterns methods;
    ByteReader providers;
};

// The features that a client asked for. This is the only place that names them.
class FeatureSet {
public:
    static constexpr uint64_t kSupported =
        wire::kCpu | wire::kWall | wire::kAlloc | wire::kAllocExact | wire::kLive |
        wire::kNativeMemory | wire::kGc | wire::kCallbacks | wire::kEvents | wire::kLocks |
        wire::kExceptions | wire::kMessages | wire::kThreadPool | wire::kStalls | wire::kCalls |
        wire::kInventory | wire::kThrift | wire::kTrap | wire::kContexts | wire::kRequests |
        wire::kAwaits;

    FeatureSet(const FeatureContext& context, const Request& request) {
        const uint64_t wanted = request.features;
        add(live_, wanted & wire::kLive, context);
        LiveObjects* live = live_ ? &*live_ : nullptr;
        add(sampled_, wanted & wire::kAlloc, context, live);
        add(exact_, wanted & wire::kAllocExact, context, live);
        add(native_, wanted & wire::kNativeMemory, context);
        add(collections_, wanted & wire::kGc, context);
        add(callbacks_, wanted & wire::kCallbacks, context);
        add(events_, wanted & wire::kEvents, context, request.providers);
        add(waits_, wanted & wire::kLocks, context);
        add(exceptions_, wanted & wire::kExceptions, context, (wanted & wire::kMessages) != 0);
        add(pool_, wanted & wire::kThreadPool, context);
        add(inventory_, wanted & wire::kInventory, context);
        add(calls_, wanted & wire::kCalls, context, request.methods);
        add(trap_, wanted & wire::kTrap, context);
        add(contexts_, wanted & (wire::kContexts | wire::kRequests | wire::kAwaits), context,
            (wanted & wire::kRequests) != 0);
        add(requests_, wanted & wire::kRequests, context, contexts());
        add(awaits_, wanted & wire::kAwaits, context, contexts());
    }

    Contexts* contexts() { return contexts_ ? &*contexts_ : nullptr; }
    bool empty() const { return count_ == 0; }
    Feature* const* begin() const { return all_.data(); }
    Feature* const* end() const { return all_.data() + count_; }

private:
    template <class T, class... Arguments>
    void add(std::optional<T>& place, uint64_t wanted, const Arguments&... arguments) {
        if (wanted != 0) {
            all_[count_++] = &place.emplace(arguments...);
        }
    }

    std::optional<LiveObjects> live_;
    std::optional<SampledAllocations> sampled_;
    std::optional<ExactAllocations> exact_;
    std::optional<NativeMemory> native_;
    std::optional<Collections> collections_;
    std::optional<CallbackLog> callbacks_;
    std::optional<ProviderEvents> events_;
    std::optional<LockWaits> waits_;
    std::optional<Exceptions> exceptions_;
    std::optional<ThreadPool> pool_;
    std::optional<Inventory> inventory_;
    std::optional<ExactCalls> calls_;
    std::optional<ThrowTrap> trap_;
    std::optional<Contexts> contexts_;
    std::optional<Requests> requests_;
    std::optional<Awaits> awaits_;
    std::array<Feature*, 16> all_{};
    size_t count_ = 0;
};

} // namespace clrscope::agent
