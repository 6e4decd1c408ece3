#pragma once

#include "base/memory.h"

namespace clrscope::inspect {

// pthread_mutex_t of glibc.
struct Mutex {
    uint32_t state, depth, owner, users, kind, spins;
    Address previous, next; // of a robust one
};

// Nothing unless that is what lies there. Other users of futexes do not keep their owner.
inline std::optional<Mutex> held_mutex(Memory& memory, Address address) {
    constexpr uint32_t kLargestId = 1U << 22U;
    constexpr uint32_t kAllKinds = 0x3FF;
    constexpr uint32_t kKeepsOwnerInState = 0x30;
    const auto mutex = memory.get<Mutex>(address);
    if (!mutex || mutex->owner <= 1 || mutex->owner > kLargestId || mutex->users == 0 ||
        mutex->users > kLargestId || mutex->kind > kAllKinds) {
        return std::nullopt;
    }
    const bool is_held = (mutex->kind & kKeepsOwnerInState) != 0
                             ? mutex->state % (2 * kLargestId) == mutex->owner
                             : mutex->state - 1 <= 1 && mutex->previous == 0 && mutex->next == 0;
    return is_held ? mutex : std::nullopt;
}

} // namespace clrscope::inspect
