#include "gc/tracer.h"

namespace clrscope::gc {

// The order is what programs rely on. A short weak reference lets go of an object before its
// finalizer can revive it, and a long one only afterwards.
Tracer::Outcome Tracer::collect(Scope scope, int generation) {
    young_only_ = scope == Scope::Young;
    runtime_->call(abi::Call::BeforeScan, generation, false, false);
    find_stack_roots(generation);
    heap_->begin(scope);
    keep_roots();
    keep_dependents();
    abi::ScanContext context;
    runtime_->call(abi::Call::AfterScan, generation, kOldest, &context);

    clear_short_weak_handles();
    finalizers_->queue_dead(*heap_, young_only_);
    keep_dependents();

    heap_->before_clearing();
    update_handles();
    runtime_->for_each_sync_block([&](Address& object) { object = heap_->survivor(object); });
    if (heap_->moves_objects()) {
        update_stacks(generation);
    }
    handles_->forget_touches();
    return {heap_->finish(), pins_.size()};
}

void Tracer::find_stack_roots(int generation) {
    roots_.clear();
    pins_.clear();
    runtime_->for_each_stack_root(generation, true, [&](Address root, uint32_t flags) {
        if (!heap_->holds(root)) {
            return;
        }
        if (const Address object =
                (flags & abi::kInteriorRoot) != 0 ? heap_->object_around(root) : root) {
            push((flags & abi::kPinnedRoot) != 0 ? pins_ : roots_, object);
        }
    });
}

void Tracer::keep_roots() {
    undecided_.clear();
    for_each_handle([&](const Handle& handle) {
        if (handle.kind == HandleKind::Pinned) {
            push(pins_, handle.object);
        } else if (is_strong(handle, *runtime_)) {
            push(roots_, handle.object);
        } else if (handle.kind == HandleKind::Dependent) {
            push(undecided_, {handle.object, handle.extra});
        }
    });
    for (const Address object : pins_) {
        heap_->pin(object);
    }
    for (const Address object : roots_) {
        heap_->keep(object);
    }
    finalizers_->for_each_due([&](Address object) { heap_->keep(object); });
}

// A dependent may be the target of another handle. Going to and fro settles a chain in either
// order at once.
void Tracer::keep_dependents() {
    heap_->trace();
    for (size_t before = SIZE_MAX; undecided_.size() != before;) {
        before = undecided_.size();
        drop_if(undecided_, 0, [&](const std::array<Address, 2>& pair) {
            if (heap_->survivor(pair[0]) == 0) {
                return false;
            }
            heap_->keep(pair[1]);
            heap_->trace();
            return true;
        });
        std::ranges::reverse(undecided_);
    }
}

void Tracer::clear_short_weak_handles() {
    for_each_handle([&](Handle& handle) {
        if (handle.kind == HandleKind::WeakShort && heap_->survivor(handle.object) == 0) {
            handle.object = 0;
        }
    });
}

void Tracer::update_handles() {
    for_each_handle([&](Handle& handle) {
        const Address moved = heap_->survivor(handle.object);
        if (handle.kind == HandleKind::Dependent) {
            handle.extra = moved != 0 ? heap_->survivor(handle.extra) : 0;
        } else if (handle.kind == HandleKind::WeakInterior && moved != 0) {
            at(handle.extra) += moved - handle.object;
        }
        handle.object = moved;
    });
}

// The runtime may name a slot twice. A new address is in no old object, so it stays.
void Tracer::update_stacks(int generation) {
    runtime_->for_each_stack_root(generation, false, [&](Address& root, uint32_t flags) {
        const Address object = heap_->holds(root) && (flags & abi::kInteriorRoot) != 0
                                   ? heap_->object_around(root)
                                   : root;
        if (const Address moved = heap_->survivor(object); moved != 0 && moved != object) {
            root += moved - object;
        }
    });
}

} // namespace clrscope::gc
