#include "gc/abi/heap_interface.h"

#include "gc/link.h"

namespace clrscope::gc {
namespace {

// TimeSpan's.
constexpr Nanos kTick = 100;

} // namespace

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

uint32_t HeapInterface::memory_load() {
    return static_cast<uint32_t>(100 * own_->records.last().used_memory / own_->machine.memory());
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

uint32_t HeapInterface::generation_of(Address object) {
    return !own_->heap.holds(object) ? INT32_MAX : own_->heap.is_old(object) ? kOldest : 0;
}

int HeapInterface::collection_count(int generation, int of_background) {
    return of_background != 0 ? 0 : static_cast<int>(own_->records.count(generation));
}

// Without a size for large objects, the program may allocate the whole size of each sort.
int HeapInterface::start_no_gc_region(uint64_t size, bool has_large_size, uint64_t, bool) {
    return own_->start_no_gc_region(has_large_size || size > INT64_MAX / 2 ? size : 2 * size);
}

uint64_t HeapInterface::allocated_bytes() {
    return counts().allocated;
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

void HeapInterface::suppress_finalizer(Address object) {
    header_bits(object) |= abi::kFinalizerSuppressed;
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

bool HeapInterface::is_heap_pointer(Address address, bool) {
    return own_->heap.holds(address) || own_->frozen.holds(address);
}

uint32_t HeapInterface::wait_for_collection(bool) {
    while (is_collecting_ &&
           !gate_.wait_until(kSecond, [](uint32_t state) { return state == kOpen; })) {
    }
    return 0;
}

size_t HeapInterface::last_start(int generation) {
    return own_->records.last(generation).start / kMillisecond;
}

size_t HeapInterface::last_duration(int generation) {
    return own_->records.last(generation).pause / kMillisecond;
}

Address HeapInterface::add_frozen_segment(const abi::FrozenSegment& segment) {
    return own_->frozen.add({segment.start, segment.start + segment.reserved}) ? segment.start : 0;
}

uint64_t HeapInterface::total_pause() {
    return counts().paused / kTick;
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

int HeapInterface::refresh_memory_limit() {
    return own_->machine.refresh(own_->heap.committed()) ? 0 : 1;
}

} // namespace clrscope::gc
