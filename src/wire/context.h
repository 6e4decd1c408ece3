#pragma once

// For whom a thread works: what a Context message holds. Its rows are sent as they are, so their
// layout is part of the protocol.

#include "base/clock.h"
#include "base/memory.h"

#include <array>

namespace clrscope::wire {

enum class LinkKind : uint8_t {
    Machine = 0,    // an async method that has been suspended at least once
    Work = 1,       // a task whose delegate is running
    Promise = 2,    // any other task
    Connection = 3, // of the web server
    Awaited = 4,    // what a Machine waited for
    Resumption = 5, // an async method that the runtime itself has suspended
    Job = 6,        // running work that is awaited, and is no task
};

// An object in a chain of awaiters.
struct Link {
    // In place of the index of an awaiter.
    static constexpr uint16_t kNobody = 0xFFFF;
    static constexpr uint16_t kBlocked = 0xFFFE; // a thread waits for it
    static constexpr uint16_t kSeveral = 0xFFFD;
    static constexpr uint16_t kLost = 0xFFFC;
    static constexpr int32_t kRunning = -1; // or not known

    // A Machine's method has been described under this id, and an Awaited's class. Of a Resumption
    // it is the address of its await, in code that has been described.
    Address type = 0;
    int32_t state = kRunning; // the number of the await at which it stands
    uint16_t awaiter = kLost;
    LinkKind kind = LinkKind::Promise;
    uint8_t request = 0; // one more than the index of the one that it serves
};
static_assert(sizeof(Link) == 16);

// A word of the stack that points to a link. It may be stale.
struct Sighting {
    // In place of a link: the stack was searched only up to here.
    static constexpr uint16_t kEndOfSearch = UINT16_MAX;

    Address slot = 0; // zero for a register, and on the wire
    uint16_t link = 0;
    uint16_t frame = 0;  // that holds it; on the wire it counts from the root
    uint32_t offset = 0; // in that frame
};
static_assert(sizeof(Sighting) == 16);

// A request of the web server, or the outermost Activity of the process. All may be zero.
struct RequestFacts {
    Nanos start = 0;
    std::array<uint64_t, 2> trace{};
    uint64_t span = 0;
    std::array<char16_t, 160> name{}; // up to the first zero
};
static_assert(sizeof(RequestFacts) == 352);

} // namespace clrscope::wire
