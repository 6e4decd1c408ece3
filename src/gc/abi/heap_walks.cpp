// The part of IGCHeap with which the runtime describes the heap to a trace.

#include "gc/abi/heap_interface.h"

namespace clrscope::gc {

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
