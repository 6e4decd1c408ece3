#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// Holds the first throw of each class until the client has seen its name, and perhaps taken a dump.
class ThrowTrap final : public Feature {
public:
    explicit ThrowTrap(const FeatureContext& context)
        : runtime_(context.runtime), notes_(context.notes) {}

    void add_needs(Needs& needs) const override { needs.callbacks(clr::kMonitorExceptions); }
    void on_callback(const Callback& callback) override;
    void on_message(const wire::Received& message) override;

private:
    bool is_first(clr::ClassId type);

    clr::ProfilerInfo runtime_;
    Notes* notes_;
    // Classes past this many are not held.
    std::array<std::atomic<clr::ClassId>, 4096> seen_{};
    Mutex mutex_; // keeps the notes in the order of their tickets
    uint32_t tickets_ = 0;
    Progress released_;
    std::atomic<uint32_t> overdue_{0}; // the last ticket that was not released in time
};

} // namespace clrscope::agent
