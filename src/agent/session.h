#pragma once

#include "agent/dynamic_callees.h"
#include "agent/feature_set.h"
#include "agent/forwarder.h"

namespace clrscope::agent {

// One client's recording, on a thread of its own: from the queue to the client.
class Session {
public:
    struct Parts {
        clr::ProfilerInfo runtime;
        ManagedThreads* names;
        Subscriptions* subscriptions;
        Interrupter* interrupter;
        OrphanedHandles* orphans;
        const Suspensions* suspensions;
        SessionSlot* slot;
        size_t slot_number;
        Channel* channel;
        Sampler* sampler;
    };

    Session(const Parts& parts, const Request& request);

    // Returns when the client stops or goes, or the process ends; or at once, with the reason why
    // it cannot run.
    std::string_view run();

private:
    std::string_view prepare();
    void start();
    void start_features(std::span<Feature* const> features);
    bool wait();
    void work(Nanos now);
    template <class Work> void with_features(const Work& work);
    void change_events(Feature& feature);
    Nanos batch_interval();
    bool drain(bool with_round);
    void remove_exited();
    void send_status(Nanos now);
    void stop();
    void send_stopped();

    Subscriptions* subscriptions_;
    SessionSlot* slot_;
    size_t slot_number_;
    Channel* channel_;
    Sampler* sampler_;
    Wakeup wakeup_;
    CpuTimers timers_;
    ThreadTable threads_;
    Resolver resolver_;
    Notes notes_;
    ManagedObjects objects_;
    DynamicCallees dynamic_callees_;
    FeatureSet features_;
    std::optional<WallSampler> wall_;
    Forwarder forwarder_;
    bool has_adaptive_rate_;
    bool has_forwarded_ = false; // since the last batch
    Vec<ThreadTable::Entry> exited_;
    Nanos batch_due_ = 0;
    Nanos status_due_ = 0;
    Nanos send_due_ = 0;
    bool blocked_output_ = false;
    uint32_t flushes_ = 0; // that the client waits for
};

} // namespace clrscope::agent
