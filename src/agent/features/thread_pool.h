#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The thread pool's threads and queue, read from its objects. The runtime's counters would tell
// the same, but asking for them changes their interval for every other listener, for good.
class ThreadPool final : public Feature {
public:
    explicit ThreadPool(const FeatureContext& context) : context_(context) {}

    void add_needs(Needs&) const override {}
    void on_batch(Nanos now) override;

private:
    uint64_t queued_items(Address work_queue);
    uint64_t length_of(Address concurrent_queue);

    FeatureContext context_;
    Nanos due_ = 0;
    Nanos last_cost_ = 0;
    ManagedObjects::Static pool_{"System.Threading.PortableThreadPool", "ThreadPoolInstance"};
    ManagedObjects::Static queue_{"System.Threading.ThreadPool", "s_workQueue"};
    ManagedObjects::Static own_queues_{"WorkStealingQueueList", "_queues|s_queues"};
};

} // namespace clrscope::agent
