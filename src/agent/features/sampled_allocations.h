#pragma once

#include "agent/features/picked_objects.h"

namespace clrscope::agent {

// A sample of the allocations. From .NET 10 on, the runtime picks them at random. Before that it
// picks whichever refills a thread's buffer after 100 KB, which favours some stacks, so those ticks
// only serve until the allocator has been hooked.
class SampledAllocations final : public Feature {
public:
    // `live` may be null.
    SampledAllocations(const FeatureContext& context, LiveObjects* live)
        : notes_(context.notes), live_(live), random_(context.runtime.traits().samples_allocations),
          picked_(context, live) {}

    void add_needs(Needs& needs) const override;
    void on_event(const Event& event) override;
    void start() override;
    void before_drain() override { picked_.name_all(); }
    void stop(bool) override { picked_.stop(); }

private:
    Notes* notes_;
    LiveObjects* live_;
    bool random_;
    PickedObjects picked_;
};

} // namespace clrscope::agent
