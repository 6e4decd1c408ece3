#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The runtime's events about collections, as they are, and the heap's regions after each.
class Collections final : public Feature {
public:
    explicit Collections(const FeatureContext& context) : context_(context) {}

    void add_needs(Needs& needs) const override;
    void on_callback(const Callback& callback) override;
    void on_event(const Event& event) override;
    void before_drain() override;

private:
    FeatureContext context_;
    Mutex mutex_;
    Vec<clr::GenerationRange> ranges_;
    std::atomic<bool> collected_{false};
    Vec<clr::FrozenRange> frozen_;
};

} // namespace clrscope::agent
