#pragma once

#include "agent/features/contexts.h"

namespace clrscope::agent {

// The end of every request that Kestrel serves, with its start, its endpoint and its ids.
class Requests final : public Feature {
public:
    Requests(const FeatureContext& context, Contexts* contexts)
        : notes_(context.notes), contexts_(contexts),
          hosting_(context.runtime, "Microsoft.AspNetCore.Hosting") {}

    // While its events are on, ASP.NET Core also notes when each request starts.
    void add_needs(Needs& needs) const override {
        needs.events(hosting_.name(), 1, clr::kInformational);
    }
    void on_event(const Event& event) override;

private:
    Notes* notes_;
    Contexts* contexts_;
    LastingProvider hosting_;
    std::atomic<size_t> usual_depth_{0}; // at which the stack has last had the connection
};

} // namespace clrscope::agent
