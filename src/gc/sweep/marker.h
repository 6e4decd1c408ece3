#pragma once

#include "gc/runtime.h"
#include "gc/sweep/marks.h"

namespace clrscope::gc {

// Marks all that can be reached from the objects that it is given, and is not marked yet.
class Marker {
public:
    Marker(const Runtime& runtime, Marks& marks, Range heap)
        : runtime_(&runtime), marks_(&marks), heap_(heap) {}

    // It is marked by the next `trace`.
    void add(Address object) {
        if (heap_.contains(object) && !marks_->is_covered(object)) {
            push(stack_, object);
        }
    }
    // What the marked objects refer to from this part of the heap. The parts come in the order of
    // their addresses, and `first` is the object that the last one ended in, or else zero.
    void add_referenced_from(Range part, Address bottom, Address& first);
    void trace();

private:
    struct Rest {
        Address object;
        Address from;
    };

    void visit(Address object);
    void scan_slice(Rest rest);

    const Runtime* runtime_;
    Marks* marks_;
    Range heap_;
    Vec<Address> stack_;
    // Large arrays are scanned in slices, so that their items do not all wait on the stack.
    Vec<Rest> rests_;
};

} // namespace clrscope::gc
