#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The events of the providers that the client names, as they are.
class ProviderEvents final : public Feature {
public:
    // `providers` is the end of the Start message.
    ProviderEvents(const FeatureContext& context, ByteReader providers);

    void add_needs(Needs& needs) const override;
    void on_event(const Event& event) override;

private:
    bool describe(const Event& event, uint64_t kind);

    clr::ProfilerInfo runtime_;
    Notes* notes_;
    std::array<Subscription, wire::kMostProviders> wanted_{};
    size_t count_ = 0;
    Mutex mutex_;
    KeyMap<bool> described_; // kinds of events
};

} // namespace clrscope::agent
