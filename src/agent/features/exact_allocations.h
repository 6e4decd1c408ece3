#pragma once

#include "agent/features/allocation_note.h"
#include "agent/features/live_objects.h"
#include "agent/features/open_notes.h"

namespace clrscope::agent {

// Every allocation. Those of one thread, stack, type and size class add up in one note for as
// long as it waits in the queue.
class ExactAllocations final : public Feature {
public:
    // `live` may be null.
    ExactAllocations(const FeatureContext& context, LiveObjects* live)
        : runtime_(context.runtime), notes_(context.notes), live_(live) {}

    void add_needs(Needs& needs) const override {
        needs.callbacks(clr::kEnableObjectAllocated | clr::kMonitorObjectAllocated);
    }
    void on_callback(const Callback& callback) override;
    void before_drain() override { open_.close(); }

private:
    void count(const AllocationNote::What& what, const StackWalk& walk);
    bool try_count(const AllocationNote::What& what, const StackWalk& walk,
                   const OpenNotes::Key& key);
    void follow_some(Address object, AllocationNote::What what, const StackWalk& walk);
    wire::Heap heap_of(uint64_t size);
    bool is_frozen(Address object);

    clr::ProfilerInfo runtime_;
    Notes* notes_;
    LiveObjects* live_;
    std::atomic<uint64_t> large_size_{0};
    std::atomic<bool> gave_up_{false};
    std::array<std::atomic<Address>, 256> ordinary_blocks_{};
    OpenNotes open_;
};

} // namespace clrscope::agent
