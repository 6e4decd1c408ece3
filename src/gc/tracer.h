#pragma once

#include "gc/finalizers.h"
#include "gc/handles.h"

namespace clrscope::gc {

// Decides what is alive, and brings every reference from outside the heap up to date.
class Tracer {
public:
    Tracer(const Runtime& runtime, Heap& heap, Handles& handles, Finalizers& finalizers)
        : runtime_(&runtime), heap_(&heap), handles_(&handles), finalizers_(&finalizers) {}

    struct Outcome {
        uint64_t kept_bytes;
        uint64_t pins;
    };
    // The heap has been prepared.
    Outcome collect(Scope scope, int generation);

private:
    template <class Visit> void for_each_handle(const Visit& visit) {
        handles_->for_each(young_only_, visit);
    }

    void find_stack_roots(int generation);
    void keep_roots();
    void keep_dependents();
    void clear_short_weak_handles();
    void update_handles();
    void update_stacks(int generation);

    const Runtime* runtime_;
    Heap* heap_;
    Handles* handles_;
    Finalizers* finalizers_;
    bool young_only_ = false;
    Vec<Address> roots_;
    Vec<Address> pins_;
    // Dependent handles whose target has not been kept so far: it, and its dependent.
    Vec<std::array<Address, 2>> undecided_;
};

} // namespace clrscope::gc
