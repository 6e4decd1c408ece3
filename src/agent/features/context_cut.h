#pragma once

// A thread allocates without a call until its context is used up. To learn which object covers a
// certain byte, the context is cut short at that byte, and mended when the thread gets there.
//
// A collection or a reader of the heap may come at any time. So the part that is cut off is a free
// object, like any other gap, and the steps are in an order that always leaves the heap walkable.

#include "clr/gc_interface.h"

#include <atomic>

namespace clrscope::agent {

// Ends the context `distance` bytes on, or a little earlier if too little would be cut off. False
// if the context does not reach that far.
inline bool cut_context(clr::gc::AllocationContext& context, uint64_t distance, Address free_type) {
    using clr::gc::FreeObject;
    const uint64_t room = context.limit - context.next;
    if (distance >= room || room < FreeObject::kSmallest) {
        return false;
    }
    const uint64_t cut = std::max(room - distance / 8 * 8, FreeObject::kSmallest);
    auto* rest = pointer_to<FreeObject>(context.limit - cut + FreeObject::kSmallest);
    rest->type = free_type;
    rest->length = cut - FreeObject::kSmallest;
    if (cut >= FreeObject::kListable) {
        rest->previous = FreeObject::kNotListed;
    }
    std::atomic_thread_fence(std::memory_order_release);
    context.limit -= cut;
    // The program's count of its allocated bytes is this, less what is left of the context.
    context.bytes -= cut;
    return true;
}

// Only if no collection has come since, which may have given the free object to another thread.
inline void mend_context(clr::gc::AllocationContext& context) {
    using clr::gc::FreeObject;
    auto* rest = pointer_to<FreeObject>(context.limit + FreeObject::kSmallest);
    const uint64_t cut = rest->length + FreeObject::kSmallest;
    context.limit += cut;
    context.bytes += cut;
    std::atomic_thread_fence(std::memory_order_release);
    rest->type = 0;
    rest->length = 0;
    if (cut >= FreeObject::kListable) {
        rest->previous = 0;
    }
}

// Exponentially distributed, from 32 random bits. The agent does not link to libm.
inline uint64_t random_distance(uint64_t bits, uint64_t mean) {
    constexpr double kLogOfTwo = 0.693147180559945;
    const uint64_t odd = bits * 2 + 1;
    const int exponent = 63 - __builtin_clzll(odd);
    const double fraction = static_cast<double>(odd) / static_cast<double>(uint64_t{1} << exponent);
    const double z = (fraction - 1) / (fraction + 1);
    const double square = z * z;
    const double log = 2 * z * (1 + square * (1. / 3 + square * (1. / 5 + square / 7)));
    return static_cast<uint64_t>(((33 - exponent) * kLogOfTwo - log) * static_cast<double>(mean));
}

// Whether that distance is at least `bytes`, as far as can be told without a logarithm.
inline bool is_surely_beyond(uint64_t bits, uint64_t mean, uint64_t bytes) {
    // With a little to spare for the rounding above.
    const uint64_t safe = bytes + mean / 1000;
    return safe < mean && (bits + 1) * mean <= (mean - safe) << 32U;
}

} // namespace clrscope::agent
