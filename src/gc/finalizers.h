#pragma once

#include "base/sync.h"
#include "gc/heap.h"

namespace clrscope::gc {

// The objects that have finalizers, from their allocation to the finalizer thread.
class Finalizers {
public:
    explicit Finalizers(const Runtime& runtime) : runtime_(&runtime) {}

    // False if there is no memory.
    bool watch(Address object);
    // Zero if none is due. Critical finalizers come after all others.
    Address take_due();
    size_t due_count();
    // It takes no lock, as it is for a crash.
    const wire::gc::RecentlyFinalized& recent() const { return recent_; }

    // The rest needs the threads stopped.
    template <class Visit> void for_each_due(const Visit& visit) {
        for (Vec<Address>& queue : due_) {
            std::ranges::for_each(queue, visit);
        }
    }
    // Those that the heap has not kept become due, and are kept until they have been taken.
    void queue_dead(Heap& heap, bool young_only);

private:
    void remember(Address type);

    const Runtime* runtime_;
    Mutex mutex_;
    Vec<Address> watched_; // the old ones first
    size_t old_count_ = 0;
    std::array<Vec<Address>, 2> due_; // ordinary and critical
    wire::gc::RecentlyFinalized recent_{};
};

} // namespace clrscope::gc
