#pragma once

// Without the main profiler slot there are no probes. EF Core's events then tell the operations
// that go through it.

#include "agent/features/contexts.h"
#include "agent/io/io_notes.h"
#include "clr/bcl/ef_core.h"

namespace clrscope::agent {

// Turns the events on, before the recording begins.
class EfCoreSubscription final : public Feature {
public:
    explicit EfCoreSubscription(const FeatureContext& context) : context_(context) {}

    void started() override;
    void sync_with_runtime() override;

private:
    bool is_provider_free() const;

    FeatureContext context_;
    bool may_subscribe_ = false;
    bool is_in_use_ = false;
};

class EfCoreEvents final : public Feature {
public:
    explicit EfCoreEvents(const FeatureContext& context)
        : notes_(context), provider_(context.runtime, bcl::kDiagnosticSourceProvider) {}

    void on_event(const Event& event) override;

private:
    IoNotes notes_;
    LastingProvider provider_;
};

} // namespace clrscope::agent
