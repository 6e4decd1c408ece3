#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The thread pool's threads and queue, read from its objects. The runtime's counters would tell
// the same, but asking for them changes their interval for every other listener, for good.
class ThreadPool final : public Feature {
public:
    explicit ThreadPool(const FeatureContext& context) : context_(context) {}

    void on_batch(Nanos now) override;

private:
    FeatureContext context_;
    Nanos due_ = 0;
    Nanos last_cost_ = 0;
};

} // namespace clrscope::agent
