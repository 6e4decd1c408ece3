#pragma once

// IGCHeap 5. The order of the methods is that of their slots, and later versions only add to the
// end. What this collector does not have (segments, background collections, stress) says so in one
// line.

#include "clr/com.h"
#include "gc/collector.h"
#include "gc/link.h"

namespace clrscope::gc {

class HeapInterface final {
public:
    // `start` is called when the runtime is ready for a heap.
    HeapInterface(Collector& collector, void (*start)()) : own_(&collector), start_(start) {}

    using HandleVisitor = void (*)(Address* slot, Address dependent, uint32_t flags, void* context,
                                   bool is_dependent);
    using FieldVisitor = bool (*)(Address object, Address* slot, void* context);
    using SettingVisitor = void (*)(void* context, const char* name, const char* property, int type,
                                    uint64_t value);

    // Hosting.
    virtual bool is_valid_segment_size(size_t) { return false; }
    virtual bool is_valid_young_size(size_t) { return false; }
    virtual size_t segment_size(bool) { return own_->heap.addresses().size(); }
    virtual void set_address_limit(size_t) {}

    // Background collections.
    virtual void wait_for_background() {}
    virtual bool is_in_background() { return false; }
    virtual void enable_background() {}
    virtual void disable_background() {}
    virtual bool is_background_enabled() { return false; }
    virtual clr::HResult wait_for_background_within(int) { return clr::kOk; }

    // The finalizer thread.
    virtual size_t due_finalizers() { return own_->finalizers.due_count(); }
    virtual Address next_to_finalize() { return own_->finalizers.take_due(); }

    // System.GC.
    virtual void memory_info(uint64_t& high_load, uint64_t& available, uint64_t& load,
                             uint64_t& heap_size, uint64_t& fragmented, uint64_t& committed,
                             uint64_t& promoted, uint64_t& pins, uint64_t& finalizers,
                             uint64_t& index, uint32_t& generation, uint32_t& pause_share,
                             bool& compacted, bool& concurrent, uint64_t* generations,
                             uint64_t* pauses, int kind);
    virtual uint32_t memory_load() {
        return static_cast<uint32_t>(100 * own_->records.last().used_memory /
                                     own_->machine.memory());
    }
    virtual int latency_mode();
    virtual int set_latency_mode(int mode);
    virtual int large_compaction_mode() { return large_compaction_mode_; }
    virtual void set_large_compaction_mode(int mode) { large_compaction_mode_ = mode; }
    // Refused, as by the stock collector in its default setting.
    virtual bool register_for_notice(uint32_t, uint32_t) { return false; }
    virtual bool cancel_notice() { return false; }
    virtual int wait_for_approach(int) { return kNotApplicable; }
    virtual int wait_for_completion(int) { return kNotApplicable; }
    virtual uint32_t generation_of(Address object) {
        return !own_->heap.holds(object) ? INT32_MAX : own_->heap.is_old(object) ? kOldest : 0;
    }
    virtual int collection_count(int generation, int of_background) {
        return of_background != 0 ? 0 : static_cast<int>(own_->records.count(generation));
    }
    virtual int start_no_gc_region(uint64_t size, bool has_large_size, uint64_t, bool);
    virtual int end_no_gc_region() { return own_->end_no_gc_region(); }
    virtual size_t bytes_in_use() { return own_->heap.sizes().all_used(); }
    virtual uint64_t allocated_bytes() { return counts().allocated; }
    virtual clr::HResult collect(int generation, bool is_memory_low, int mode);
    virtual uint32_t oldest_generation() { return kOldest; }
    virtual void suppress_finalizer(Address object) {
        header_bits(object) |= abi::kFinalizerSuppressed;
    }
    virtual bool register_finalizer(int, Address object);
    virtual int recent_pause_share() { return static_cast<int>(own_->records.last().recent_share); }
    virtual size_t generation_size(int generation);

    // The runtime itself.
    virtual clr::HResult initialize();
    virtual bool is_kept(Address object) { return object == 0 || own_->heap.survivor(object) != 0; }
    virtual bool is_heap_pointer(Address address, bool) {
        return own_->heap.holds(address) || own_->frozen.holds(address);
    }
    virtual int condemned_generation() { return own_->condemned_generation(); }
    virtual bool is_collecting(bool) { return is_collecting_; }
    virtual uint32_t collections() { return static_cast<uint32_t>(own_->records.count(0)); }
    virtual bool is_home_heap(abi::AllocationContext*, int) { return true; }
    virtual bool is_young(Address object) { return generation_of(object) == 0; }
    virtual uint32_t wait_for_collection(bool);
    // A thread ends. What it has not used is zeros, and the runtime accounts for it.
    virtual void retire_context(abi::AllocationContext*, void*, void*) {}
    virtual size_t object_bytes() { return bytes_in_use(); }
    virtual void set_collecting(bool is_collecting) { is_collecting_ = is_collecting; }
    virtual bool is_walkable() { return true; }
    virtual void set_suspension_pending(bool) {}
    virtual void set_spin_scale(float) {}
    virtual void shut_down() {}

    // For GC.AddMemoryPressure, in milliseconds.
    virtual size_t last_start(int generation) {
        return own_->records.last(generation).start / kMillisecond;
    }
    virtual size_t last_duration(int generation) {
        return own_->records.last(generation).pause / kMillisecond;
    }
    virtual size_t now() { return monotonic_now() / kMillisecond; }

    // Allocation.
    virtual Address allocate(abi::AllocationContext& context, size_t size, uint32_t flags) {
        return own_->allocate(context, size, flags);
    }
    virtual void publish(Address) {}
    virtual void open_gate() { gate_.set(kOpen); }
    virtual void close_gate() { gate_.set(kClosed); }

    // Verification.
    virtual bool is_large(Address object) { return size_of(object) >= abi::kLargeSize; }
    virtual void validate_members(Address) {}
    virtual Address next_object(Address) { return 0; }
    virtual Address object_around(Address address, bool) {
        return own_->heap.holds(address) ? own_->heap.object_around(address) : 0;
    }

    // Profilers and traces.
    virtual void walk_targets(Address object, ObjectVisitor visit, void* context);
    virtual void walk_fields(Address object, FieldVisitor visit, void* context);
    virtual void walk_heap(ObjectVisitor visit, void* context, int, bool) {
        own_->heap.for_each_object(visit, context);
    }
    virtual void walk_survivors(void*, void*, void*, int, int) {}
    virtual void walk_newly_due(void*, void*) {}
    virtual void walk_due(void (*visit)(Address*, void*, uint32_t), void* context) {
        own_->finalizers.for_each_due([&](Address& object) { visit(&object, context, 0); });
    }
    virtual void walk_handles(HandleVisitor visit, int, void* context);
    virtual void walk_dependent_handles(HandleVisitor visit, int, void* context);
    virtual void walk_generations(void*, void*) {}
    virtual void trace_segments() {}
    virtual void trace_settings(abi::TracedSettings& settings) {
        settings = {.heap_limit = own_->machine.heap_limit(), .large_size = abi::kLargeSize};
    }

    virtual bool stress(abi::AllocationContext*) { return false; }

    // A segment goes by its start.
    virtual Address add_frozen_segment(const abi::FrozenSegment& segment) {
        return own_->frozen.add({segment.start, segment.start + segment.reserved}) ? segment.start
                                                                                   : 0;
    }
    virtual void remove_frozen_segment(Address start) { own_->frozen.remove(start); }
    virtual bool is_frozen(Address object) { return own_->frozen.holds(object); }

    virtual void set_events(uint32_t keywords, int);
    virtual void set_private_events(uint32_t, int) {}
    virtual uint32_t generation_and_range(Address object, Address& start, Address& end,
                                          Address& reserved_end);

    // Added one by one, up to version 5.5. Those up to 5.9 have added none.
    virtual uint64_t total_pause() { return counts().paused / kTick; }
    virtual void list_settings(void* context, SettingVisitor visit);
    virtual void grow_frozen_segment(Address, Address, Address) {}
    virtual int refresh_memory_limit() {
        return own_->machine.refresh(own_->heap.committed()) ? 0 : 1;
    }
    virtual int call_back_in_region(abi::NoGcCallback& callback, uint64_t threshold) {
        return own_->call_back_in_region(callback, threshold);
    }
    virtual abi::NoGcCallback* finalizer_work() { return own_->region.take_callback(); }
    virtual uint64_t budget(int generation) { return generation == 0 ? own_->heap.budget() : 0; }
    virtual size_t large_size() { return abi::kLargeSize; }
    virtual void walk_heap_between_collections(ObjectVisitor visit, void* context, int, bool) {
        own_->heap.for_each_object(visit, context);
    }
    virtual void clear_java_references(size_t, void*) {}

private:
    static constexpr Nanos kTick = 100; // TimeSpan's
    static constexpr int kNotApplicable = 4;
    static constexpr uint32_t kOpen = 0;
    static constexpr uint32_t kClosed = 1;

    Collector* own_;
    void (*start_)();
    std::atomic<bool> is_collecting_ = false;
    // Stopped threads wait here. The runtime opens and closes it.
    Progress gate_;
    std::atomic<int> latency_mode_ = 0;
    std::atomic<int> large_compaction_mode_ = 1;
};

} // namespace clrscope::gc
