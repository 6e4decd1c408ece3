#include "gc/collector.h"

#include "gc/link.h"
#include "gc/verify.h"

namespace clrscope::gc {
namespace {

uint64_t allocated() {
    return counts().allocated.load(std::memory_order_relaxed);
}

uint64_t bytes_given_to(const abi::AllocationContext& context) {
    return context.bytes + context.large_bytes;
}

} // namespace

Collector::Collector(const Runtime& own_runtime, const Settings& own_settings, Heap& own_heap,
                     Handles& own_handles)
    : runtime(own_runtime), settings(own_settings), heap(own_heap), handles(own_handles) {
    plan_next_stop();
}

Address Collector::allocate(abi::AllocationContext& context, size_t size, uint32_t flags) {
    if (allocated() + size > next_stop_.load(std::memory_order_relaxed)) [[unlikely]] {
        collect_if_due(size);
    }
    Address object = take_from_heap(context, size, flags);
    // Other threads may use up what a collection has freed.
    for (int tries = 0; object == 0 && tries < 2 && settings.mode != Mode::None; ++tries) {
        collect(kOldest, true, Reason::OutOfSpace);
        object = take_from_heap(context, size, flags);
    }
    if (object == 0) [[unlikely]] {
        ++counts().refused_allocations;
    } else if ((flags & abi::kFinalizable) != 0 && settings.mode != Mode::None) {
        has_run_managed_code_.store(true, std::memory_order_relaxed);
        if (!finalizers.watch(object)) {
            die("there is no memory left for its own lists");
        }
    }
    return object;
}

Address Collector::take_from_heap(abi::AllocationContext& context, size_t size, uint32_t flags) {
    const uint64_t limit = machine.heap_limit();
    const uint64_t before = bytes_given_to(context);
    const Address object = heap.allocate(context, size, flags, limit != 0 ? limit : UINT64_MAX);
    if (const uint64_t given = bytes_given_to(context) - before; given != 0) {
        wire::gc::Counts& shared = counts();
        shared.allocated.fetch_add(given, std::memory_order_relaxed);
        if (const uint64_t committed = heap.committed(); committed > shared.largest_heap) {
            shared.largest_heap = committed;
        }
    }
    return object;
}

uint64_t Collector::allocated_since_collection() const {
    return elapsed(at_last_collection_, allocated());
}

void Collector::plan_next_stop() {
    next_stop_ = region.is_active()            ? region.next_stop()
                 : settings.mode == Mode::None ? UINT64_MAX
                                               : at_last_collection_ + heap.budget();
    if (region.has_callback()) {
        runtime.call(abi::Call::WakeFinalizer, true);
    }
}

void Collector::collect_if_due(size_t size) {
    const Preemptive preemptive(runtime);
    const Lock lock(mutex_);
    // Another thread may have collected meanwhile.
    const uint64_t wanted = allocated() + size;
    if (region.is_active() ? !region.reach(wanted)
                           : wanted > next_stop_ && allocated_since_collection() != 0) {
        collect_locked(heap.wants_full_collection() && !avoids_full_collections ? kOldest : 0,
                       false, Reason::Allocation);
    }
    plan_next_stop();
}

void Collector::collect(int generation, bool is_thorough, Reason reason) {
    const Preemptive preemptive(runtime);
    const Lock lock(mutex_);
    if (reason != Reason::Timer || !region.is_active()) {
        collect_locked(generation, is_thorough, reason);
        plan_next_stop();
    }
}

void Collector::collect_locked(int generation, bool is_thorough, Reason reason) {
    constexpr int kForCollection = 1;
    region.break_off(reason == Reason::Induced ? NoGcRegion::Induced : NoGcRegion::Exceeded);
    if (settings.mode == Mode::None) {
        return;
    }
    generation_ = heap.moves_objects() ? kOldest : generation;
    Record record{.index = records.count(0) + 1, .generation = generation_};
    record.used_memory = used_memory();
    record.start = monotonic_now();
    runtime.call(abi::Call::Suspend, kForCollection);
    collect_stopped(record,
                    generation_ != kOldest ? Scope::Young
                    : is_thorough          ? Scope::Thorough
                                           : Scope::Full,
                    reason);
    record.pause = monotonic_now() - record.start;
    records.add(record);
    plan_next_stop();
    runtime.call(abi::Call::Restart, true);
    runtime.call(abi::Call::WakeFinalizer, record.due_finalizers != 0);
    has_run_managed_code_ = true;
}

void Collector::collect_stopped(Record& record, Scope scope, Reason reason) {
    const auto index = static_cast<uint32_t>(record.index);
    runtime.fire(abi::Event::Start, index, generation_, uint32_t{static_cast<uint8_t>(reason)}, 0U);
    runtime.call(abi::Call::StartWork, generation_, kOldest);
    runtime.for_each_context([&](abi::AllocationContext& context) {
        const uint64_t before = bytes_given_to(context);
        heap.take_back(context);
        counts().allocated -= before - bytes_given_to(context);
    });
    at_last_collection_ = allocated();
    record.before = heap.sizes();
    heap.prepare();
    if (settings.verifies) {
        verify(heap, handles, frozen);
    }

    const Tracer::Outcome outcome = tracer_.collect(scope, generation_);
    runtime.call(abi::Call::GrantPromotions, kOldest);
    if (describes_heap) {
        runtime.call(abi::Call::DescribeHeap, record.index, generation_, 0, false);
    }
    runtime.call(abi::Call::Done, generation_);

    record.after = heap.sizes();
    record.committed = heap.committed();
    record.kept_bytes = outcome.kept_bytes;
    record.pins = outcome.pins;
    record.due_finalizers = finalizers.due_count();
    runtime.fire(abi::Event::End, index, generation_);
    const auto size = [&](size_t part) {
        return record.after.used[part] + record.after.free[part];
    };
    const uint64_t none = 0;
    runtime.fire(
        abi::Event::HeapStats, size(0), scope == Scope::Young ? outcome.kept_bytes : none, size(1),
        none, size(2), scope == Scope::Young ? none : outcome.kept_bytes, size(3), none, size(4),
        none, none, record.due_finalizers, static_cast<uint32_t>(outcome.pins),
        runtime.call<uint32_t>(abi::Call::SyncBlockCount), static_cast<uint32_t>(handles.count()));
}

// Reading it takes as long as a small collection.
uint64_t Collector::used_memory() {
    constexpr Nanos kFreshFor = 100 * kMillisecond;
    if (const Nanos now = monotonic_now(); now - used_memory_time_ > kFreshFor) {
        used_memory_ = machine.used_memory();
        used_memory_time_ = now;
    }
    return used_memory_;
}

NoGcRegion::Start Collector::start_no_gc_region(uint64_t size) {
    // Threads take their memory in advance, and do not use it all.
    constexpr uint64_t kMargin = 256 * kKiB;
    const Preemptive preemptive(runtime);
    const Lock lock(mutex_);
    const uint64_t limit = machine.heap_limit() != 0 ? machine.heap_limit() : machine.memory();
    if (region.is_begun() || size > limit) {
        return region.is_begun() ? NoGcRegion::AlreadyStarted : NoGcRegion::TooLarge;
    }
    const uint64_t room = size + size / 20 + kMargin;
    collect_locked(0, false, Reason::Induced);
    if (heap.committed() + room > limit) {
        collect_locked(kOldest, true, Reason::Induced);
    }
    if (heap.committed() + room > limit) {
        return NoGcRegion::NoMemory;
    }
    region.begin(allocated(), allocated() + room);
    plan_next_stop();
    return NoGcRegion::Started;
}

NoGcRegion::End Collector::end_no_gc_region() {
    const Preemptive preemptive(runtime);
    const Lock lock(mutex_);
    const NoGcRegion::End outcome = region.end();
    plan_next_stop();
    return outcome;
}

NoGcRegion::Registration Collector::call_back_in_region(abi::NoGcCallback& callback,
                                                        uint64_t threshold) {
    const Preemptive preemptive(runtime);
    const Lock lock(mutex_);
    const NoGcRegion::Registration result = region.call_back(callback, threshold, allocated());
    plan_next_stop();
    return result;
}

} // namespace clrscope::gc
