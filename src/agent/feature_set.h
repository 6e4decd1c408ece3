#pragma once

#include "agent/features/awaits.h"
#include "agent/features/callback_log.h"
#include "agent/features/collections.h"
#include "agent/features/exact_allocations.h"
#include "agent/features/exact_calls.h"
#include "agent/features/exceptions.h"
#include "agent/features/inventory.h"
#include "agent/features/library_regions.h"
#include "agent/features/lock_waits.h"
#include "agent/features/provider_events.h"
#include "agent/features/requests.h"
#include "agent/features/sampled_allocations.h"
#include "agent/features/tests.h"
#include "agent/features/thread_pool.h"
#include "agent/features/throw_trap.h"
#include "agent/system/native_memory.h"

#include "agent/features/queued_work.h"
#include "agent/io/client_probes.h"
#include "agent/io/ef_core_events.h"
#include "agent/io/http_calls.h"
#include "agent/io/probed_calls.h"
#include "agent/io/statement_events.h"
#include "agent/jit_hook.h"
#include "agent/system/file_operations.h"
#include <tuple>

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
    FeatureSet(const FeatureContext& context, const Request& request) {
        const uint64_t wanted = request.features;
        add<ExactCalls>(wanted & wire::kCalls, context, request.methods);
        add<ClientProbes>(wanted & (wire::kIo | wire::kAwaits), context, wanted);
        const uint64_t io_without_probes = g_main_profiler.is_loaded() ? 0 : wanted & wire::kIo;
        add<EfCoreSubscription>(io_without_probes, context);
        slow_count_ = count_;
        auto* live = add<LiveObjects>(wanted & wire::kLive, context);
        add<SampledAllocations>(wanted & wire::kAlloc, context, live, wanted);
        add<ExactAllocations>(wanted & wire::kAllocExact, context, live);
        add<NativeMemory>(wanted & wire::kNativeMemory, context);
        add<JitHook>(wanted & (wire::kCpu | wire::kWall));
        add<Collections>(wanted & wire::kGc, context);
        add<CallbackLog>(wanted & wire::kCallbacks, context);
        add<ProviderEvents>(wanted & wire::kEvents, context, request.providers);
        add<LockWaits>(wanted & wire::kLocks, context);
        add<Exceptions>(wanted & wire::kExceptions, context, (wanted & wire::kMessages) != 0);
        add<ThreadPool>(wanted & wire::kThreadPool, context);
        add<Inventory>(wanted & wire::kInventory, context);
        add<ThrowTrap>(wanted & wire::kTrap, context);
        contexts_ = add<Contexts>(wanted & (Contexts::kOfTasks | wire::kRegions | wire::kTests),
                                  context, wanted);
        regions_ = add<LibraryRegions>(wanted & wire::kRegions, context, contexts_,
                                       (wanted & wire::kAssertions) != 0);
        add<Tests>(wanted & wire::kTests, context, contexts_);
        quick_end_ = count_;
        add<Requests>(wanted & wire::kRequests, context, contexts_);
        add<Awaits>(wanted & wire::kAwaits, context, contexts_);
        add<QueuedWork>((wanted & wire::kRequests) != 0 ? wanted & wire::kThreadPool : 0, context);
        add<ProbedCalls>(wanted & wire::kIo, context);
        add<HttpCalls>(wanted & wire::kIo, context, contexts_);
        add<StatementEvents>(wanted & wire::kIo, context, contexts_);
        add<EfCoreEvents>(io_without_probes, context);
        add<FileOperations>(wanted & wire::kIo, context);
    }

    Contexts* contexts() const { return contexts_; }
    LibraryRegions* regions() const { return regions_; }
    // Those that can take seconds to start come first. The recording begins after them, so that all
    // its figures are of the same period.
    std::span<Feature* const> slow() const { return {begin(), slow_count_}; }
    std::span<Feature* const> quick() const {
        return {begin() + slow_count_, begin() + quick_end_};
    }
    // Those that must not miss a context start once the classes for that have been learnt.
    std::span<Feature* const> late() const { return {begin() + quick_end_, end()}; }
    // Those that get callbacks and events.
    std::span<Feature* const> listening() const { return {begin(), listening_.load()}; }
    void let_listen(size_t more) { listening_ += more; }

    Feature* const* begin() const { return places_.in_order.data(); }
    Feature* const* end() const { return begin() + count_; }

private:
    // Null if it is not wanted.
    template <class Kind, class... Arguments>
    Kind* add(uint64_t wanted, const Arguments&... arguments) {
        auto& place = std::get<std::optional<Kind>>(places_.each);
        if (wanted != 0 && !place) {
            places_.in_order[count_++] = &place.emplace(arguments...);
        }
        return place ? &*place : nullptr;
    }

    template <class... Kinds> struct Places {
        std::tuple<std::optional<Kinds>...> each;
        // No kind can come twice, so all fit.
        std::array<Feature*, sizeof...(Kinds)> in_order{};
    };

    Places<LiveObjects, SampledAllocations, ExactAllocations, NativeMemory, Collections,
           CallbackLog, ProviderEvents, LockWaits, Exceptions, ThreadPool, Inventory, ExactCalls,
           ThrowTrap, Contexts, Requests, Awaits, JitHook, QueuedWork, ClientProbes, ProbedCalls,
           HttpCalls, StatementEvents, EfCoreSubscription, EfCoreEvents, FileOperations,
           LibraryRegions, Tests>
        places_;
    Contexts* contexts_ = nullptr;
    LibraryRegions* regions_ = nullptr;
    size_t count_ = 0;
    size_t slow_count_ = 0;
    size_t quick_end_ = 0;
    std::atomic<size_t> listening_{0};
};

} // namespace clrscope::agent
