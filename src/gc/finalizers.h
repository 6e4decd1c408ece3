#pragma once

#include "base/sync.h"
#include "gc/heap.h"

namespace clrscope::gc {

// The objects that have finalizers, from their allocation to the finalizer thread.
class Finalizers {
public:
    explicit Finalizers(const Runtime& runtime) : runtime_(&runtime) {}

    // False if there is no memory.
    bool watch(Address object) {
        const Lock lock(mutex_);
        return watched_.push(object);
    }

    // Zero if none is due. Critical finalizers come after all others.
    Address take_due() {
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

    size_t due_count() {
        const Lock lock(mutex_);
        return due_[0].size() + due_[1].size();
    }

    // It takes no lock, as it is for a crash.
    const wire::gc::RecentlyFinalized& recent() const { return recent_; }

    // The rest needs the threads stopped.
    template <class Visit> void for_each_due(const Visit& visit) {
        for (Vec<Address>& queue : due_) {
            std::ranges::for_each(queue, visit);
        }
    }

    // Those that the heap has not kept become due, and are kept until they have been taken.
    void queue_dead(Heap& heap, bool young_only) {
        // All are judged before any is kept, so that objects that die together are finalized
        // together.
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

private:
    void remember(Address type) {
        auto* entry =
            std::ranges::find(recent_.begin(), recent_.end() - 1, type, &wire::gc::Finalized::type);
        *entry = {type, entry->type == type ? entry->count + 1 : 1, monotonic_now()};
        std::rotate(recent_.begin(), entry, entry + 1);
    }

    const Runtime* runtime_;
    Mutex mutex_;
    Vec<Address> watched_; // the old ones first
    size_t old_count_ = 0;
    std::array<Vec<Address>, 2> due_; // ordinary and critical
    wire::gc::RecentlyFinalized recent_{};
};

} // namespace clrscope::gc
