#pragma once

#include "gc/frozen_segments.h"
#include "gc/machine.h"
#include "gc/no_gc_region.h"
#include "gc/records.h"
#include "gc/tracer.h"

namespace clrscope::gc {

// Decides when to collect, and stops the threads for it.
class Collector {
public:
    Collector(const Runtime& own_runtime, const Settings& own_settings, Heap& own_heap,
              Handles& own_handles);

    // Zero if there is no room, even after a collection.
    Address allocate(abi::AllocationContext& context, size_t size, uint32_t flags);
    void collect(int generation, bool is_thorough, Reason reason);
    uint64_t allocated_since_collection() const;

    NoGcRegion::Start start_no_gc_region(uint64_t size);
    NoGcRegion::End end_no_gc_region();
    NoGcRegion::Registration call_back_in_region(abi::NoGcCallback& callback, uint64_t threshold);

    // A collection earlier than this might find the runtime half started.
    bool has_run_managed_code() const { return has_run_managed_code_; }
    int condemned_generation() const { return generation_; }

    const Runtime& runtime;
    const Settings& settings;
    Heap& heap;
    Handles& handles;
    Finalizers finalizers{runtime};
    FrozenSegments frozen;
    Machine machine{runtime, settings};
    Records records;
    NoGcRegion region;
    // GCLatencyMode.LowLatency.
    std::atomic<bool> avoids_full_collections = false;
    // A trace has asked for every object.
    std::atomic<bool> describes_heap = false;

private:
    Address take_from_heap(abi::AllocationContext& context, size_t size, uint32_t flags);
    void collect_if_due(size_t size);
    void collect_locked(int generation, bool is_thorough, Reason reason);
    void collect_stopped(Record& record, Scope scope, Reason reason);
    void plan_next_stop();
    uint64_t used_memory();

    // Taken only where the thread holds up no collection.
    Mutex mutex_;
    Tracer tracer_{runtime, heap, handles, finalizers};
    // Totals of allocated bytes.
    std::atomic<uint64_t> at_last_collection_ = 0;
    std::atomic<uint64_t> next_stop_ = 0;
    std::atomic<bool> has_run_managed_code_ = false;
    int generation_ = 0;
    uint64_t used_memory_ = 0;
    Nanos used_memory_time_ = 0;
};

} // namespace clrscope::gc
