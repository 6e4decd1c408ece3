#pragma once

#include "gc/handles.h"
#include "gc/heap.h"

namespace clrscope::gc {

// Native code calls a delegate through a thunk, which has a long weak handle to it. When the
// delegate dies the runtime clears the handle, later poisons the thunk, and then uses it again, so
// what a late call does is a matter of luck. Here the thunk lives on, and its handle leads to an
// address that faults.
class Tombstones {
public:
    Tombstones(const Runtime& runtime, Handles& handles) : runtime_(&runtime), handles_(&handles) {}

    // For the delegates that the heap has not kept. The oldest stones make room.
    void set_up(const Heap& heap);

    bool holds(Address address) const { return addresses_.contains(address); }
    // The delegate that this address stands for.
    wire::gc::Sighting find(Address address) const;

private:
    static constexpr size_t kCount = 16'384;
    static constexpr size_t kSpacing = kHugePage / kCount;

    struct Stone {
        uint64_t number; // from 1
        uint64_t collection;
        Address type;
        Handle* handle;
    };

    void free_oldest(const Heap& heap);

    const Runtime* runtime_;
    Handles* handles_;
    Range addresses_ = reserve(kHugePage);
    std::array<Stone, kCount> stones_{};
    uint64_t first_ = 0; // by number, the stones in use are those after this, up to `last_`
    uint64_t last_ = 0;
    uint64_t collections_ = 0;
    Vec<Handle*> candidates_;
};

} // namespace clrscope::gc
