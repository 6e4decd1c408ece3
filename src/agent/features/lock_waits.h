#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The start and the end of each wait for a lock, and from .NET 9 on for a handle. The client pairs
// them, so it also knows of a wait that never ends.
class LockWaits final : public Feature {
public:
    explicit LockWaits(const FeatureContext& context)
        : context_(context), runtime_(&context.runtime.traits()) {}

    void add_needs(Needs& needs) const override;
    void on_event(const Event& event) override;
    void on_callback(const Callback& callback) override;
    void sync_with_runtime() override;
    // Listing the threads takes a lock that an unload can hold.
    bool waits_for_program() const override { return has_managed_holders(); }

private:
    bool has_managed_holders() const { return runtime_->managed_id_of_thread != 0; }
    uint64_t os_id_of(uint64_t holder);
    void tell(wire::WaitStep step, uint64_t lock = 0, uint64_t holder = 0);

    FeatureContext context_;
    const clr::Version* runtime_;
    Mutex mutex_;
    KeyMap<int> os_ids_; // by managed id, which the runtime uses again
};

} // namespace clrscope::agent
