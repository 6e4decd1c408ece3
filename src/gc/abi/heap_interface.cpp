#include "gc/abi/heap_interface.h"

namespace clrscope::gc {

void HeapInterface::memory_info(uint64_t& high_load, uint64_t& available, uint64_t& load,
                                uint64_t& heap_size, uint64_t& fragmented, uint64_t& committed,
                                uint64_t& promoted, uint64_t& pins, uint64_t& finalizers,
                                uint64_t& index, uint32_t& generation, uint32_t& pause_share,
                                bool& compacted, bool& concurrent, uint64_t* generations,
                                uint64_t* pauses, int kind) {
    enum Kind : uint8_t { Any, Young, Full };
    const Record record = kind == Any     ? own_->records.last()
                          : kind == Young ? own_->records.last_young()
                          : kind == Full  ? own_->records.last(kOldest)
                                          : Record{};
    const Machine& machine = own_->machine;
    high_load = machine.memory() / 10 * 9;
    available = machine.heap_limit() != 0 ? machine.heap_limit() : machine.memory();
    load = record.used_memory;
    fragmented = record.after.all_free();
    heap_size = record.after.all_used() + fragmented;
    committed = record.committed;
    promoted = record.kept_bytes;
    pins = record.pins;
    finalizers = record.due_finalizers;
    index = record.index;
    generation = static_cast<uint32_t>(record.generation);
    pause_share = static_cast<uint32_t>(100 * record.share_so_far);
    compacted = record.index != 0 && own_->heap.moves_objects();
    concurrent = false;
    for (size_t part = 0; part < record.after.used.size(); ++part) {
        for (const Sizes* sizes : {&record.before, &record.after}) {
            *generations++ = sizes->used[part] + sizes->free[part];
            *generations++ = sizes->free[part];
        }
    }
    pauses[0] = record.pause / kTick;
    pauses[1] = 0;
}

int HeapInterface::latency_mode() {
    constexpr int kNoGcRegion = 4;
    return own_->region.is_active() ? kNoGcRegion : latency_mode_.load();
}

int HeapInterface::set_latency_mode(int mode) {
    constexpr int kLowLatency = 2;
    if (own_->region.is_active()) {
        return 1;
    }
    latency_mode_ = mode;
    own_->avoids_full_collections = mode == kLowLatency;
    return 0;
}

// Without a size for large objects, the program may allocate the whole size of each sort.
int HeapInterface::start_no_gc_region(uint64_t size, bool has_large_size, uint64_t, bool) {
    return own_->start_no_gc_region(has_large_size || size > INT64_MAX / 2 ? size : 2 * size);
}

clr::HResult HeapInterface::collect(int generation, bool is_memory_low, int mode) {
    constexpr int kOnlyIfWorthwhile = 4;
    constexpr int kAggressive = 16;
    generation = generation < 0 ? kOldest : std::min(generation, kOldest);
    const bool is_worthwhile = generation == kOldest
                                   ? own_->heap.wants_full_collection()
                                   : own_->allocated_since_collection() > own_->heap.budget() / 2;
    if ((mode & kOnlyIfWorthwhile) == 0 || is_worthwhile) {
        own_->collect(generation, is_memory_low || (mode & kAggressive) != 0, Reason::Induced);
    }
    return clr::kOk;
}

// A suppressed one is still on the list.
bool HeapInterface::register_finalizer(int, Address object) {
    return (header_bits(object).fetch_and(~abi::kFinalizerSuppressed) &
            abi::kFinalizerSuppressed) != 0 ||
           own_->finalizers.watch(object);
}

size_t HeapInterface::generation_size(int generation) {
    const Sizes sizes = own_->records.last().after;
    const auto part = static_cast<size_t>(generation);
    return part < sizes.used.size() ? sizes.used[part] + sizes.free[part] : 0;
}

clr::HResult HeapInterface::initialize() {
    abi::BarrierSetting barrier = own_->heap.barrier();
    own_->runtime.call(abi::Call::SetBarrier, &barrier);
    start_();
    return clr::kOk;
}

uint32_t HeapInterface::wait_for_collection(bool) {
    while (is_collecting_ &&
           !gate_.wait_until(kSecond, [](uint32_t state) { return state == kOpen; })) {
    }
    return 0;
}

void HeapInterface::list_settings(void* context, SettingVisitor visit) {
    constexpr int kNumber = 0;
    constexpr int kFlag = 2;
    visit(context, "ServerGC", "System.GC.Server", kFlag, 0);
    visit(context, "ConcurrentGC", "System.GC.Concurrent", kFlag, 0);
    visit(context, "HeapCount", "System.GC.HeapCount", kNumber, 1);
    visit(context, "LOHThreshold", "System.GC.LOHThreshold", kNumber, abi::kLargeSize);
    visit(context, "GCHeapHardLimit", "System.GC.HeapHardLimit", kNumber,
          own_->machine.heap_limit());
}

// The rest is the part with which the runtime describes the heap to a trace.
void HeapInterface::walk_targets(Address object, ObjectVisitor visit, void* context) {
    bool goes_on = true;
    for_each_reference(object, size_of(object), [&](Address target) {
        goes_on = goes_on && (target == 0 || visit(target, context));
    });
}

void HeapInterface::walk_fields(Address object, FieldVisitor visit, void* context) {
    bool goes_on = true;
    for_each_reference(object, size_of(object), [&](Address& slot) {
        goes_on = goes_on && (slot == 0 || visit(object, &slot, context));
    });
}

void HeapInterface::walk_handles(HandleVisitor visit, int, void* context) {
    constexpr uint32_t kPins = 1;
    constexpr uint32_t kWeak = 2;
    own_->handles.for_each(false, [&](Handle& handle) {
        if (handle.kind != HandleKind::Dependent && is_heap_pointer(handle.object, false)) {
            visit(&handle.object, 0,
                  handle.kind == HandleKind::Pinned  ? kPins
                  : is_strong(handle, own_->runtime) ? 0
                                                     : kWeak,
                  context, false);
        }
    });
}

void HeapInterface::walk_dependent_handles(HandleVisitor visit, int, void* context) {
    own_->handles.for_each(false, [&](Handle& handle) {
        if (handle.kind == HandleKind::Dependent && handle.extra != 0) {
            visit(&handle.object, handle.extra, 0, context, true);
        }
    });
}

void HeapInterface::set_events(uint32_t keywords, int) {
    constexpr uint32_t kHeapDump = 0x100000;
    own_->describes_heap = (keywords & kHeapDump) != 0;
}

// The generations lie among each other, so the only range that holds one alone is the object.
uint32_t HeapInterface::generation_and_range(Address object, Address& start, Address& end,
                                             Address& reserved_end) {
    start = object;
    reserved_end = end = object + size_of(object);
    return generation_of(object);
}

} // namespace clrscope::gc
