#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The start and the end of each wait for a lock, and from .NET 9 on for a handle. The client pairs
// them, so it also knows of a wait that never ends.
class LockWaits final : public Feature {
public:
    explicit LockWaits(const FeatureContext& context)
        : notes_(context.notes),
          with_handles_(context.runtime.version().major >= clr::kFirstRuntimeWithWaits) {}

    void add_needs(Needs& needs) const override;
    void on_event(const Event& event) override;

private:
    void tell(wire::WaitStep step, uint64_t lock = 0, uint64_t holder = 0);

    Notes* notes_;
    bool with_handles_;
};

} // namespace clrscope::agent
