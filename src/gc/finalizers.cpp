#include "gc/finalizers.h"

namespace clrscope::gc {

bool Finalizers::watch(Address object) {
    const Lock lock(mutex_);
    return watched_.push(object);
}

Address Finalizers::take_due() {
    const Lock lock(mutex_);
    for (Vec<Address>& queue : due_) {
        if (!queue.empty()) {
            const Address object = pop(queue);
            remember(at(object));
            return object;
        }
    }
    return 0;
}

size_t Finalizers::due_count() {
    const Lock lock(mutex_);
    return due_[0].size() + due_[1].size();
}

void Finalizers::remember(Address type) {
    auto* entry =
        std::ranges::find(recent_.begin(), recent_.end() - 1, type, &wire::gc::Finalized::type);
    *entry = {type, entry->type == type ? entry->count + 1 : 1, monotonic_now()};
    std::rotate(recent_.begin(), entry, entry + 1);
}

void Finalizers::queue_dead(Heap& heap, bool young_only) {
    // All are judged before any is kept, so that objects that die together are finalized together.
    drop_if(watched_, young_only ? old_count_ : 0, [&](Address& object) {
        if (const Address moved = heap.survivor(object)) {
            object = moved;
            return false;
        }
        // The runtime frees the handle of a WeakReference at once.
        if (!runtime_->call<bool>(abi::Call::FinalizeEagerly, object) &&
            (header_bits(object).fetch_and(~abi::kFinalizerSuppressed) &
             abi::kFinalizerSuppressed) == 0) {
            push(due_[runtime_->has_critical_finalizer(object) ? 1 : 0], object);
        }
        return true;
    });
    old_count_ = watched_.size();
    for_each_due([&](Address object) { heap.keep(object); });
    heap.trace();
    for_each_due([&](Address& object) { object = heap.survivor(object); });
}

} // namespace clrscope::gc
