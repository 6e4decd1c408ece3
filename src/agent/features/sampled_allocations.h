#pragma once

#include "agent/features/live_objects.h"

namespace clrscope::agent {

// The allocations that the runtime picks: at random from .NET 10 on, and before that whichever
// refills a thread's buffer after 100 KB.
class SampledAllocations final : public Feature {
public:
    // `live` may be null.
    SampledAllocations(const FeatureContext& context, LiveObjects* live)
        : notes_(context.notes), live_(live),
          random_(context.runtime.version().major >= clr::kFirstRuntimeThatSamples) {}

    void add_needs(Needs& needs) const override;
    void on_event(const Event& event) override;

private:
    Notes* notes_;
    LiveObjects* live_;
    bool random_;
};

} // namespace clrscope::agent
