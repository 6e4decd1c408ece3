#pragma once

#include "heap/totals.h"

namespace clrscope::heap {

// What is kept of a heap to compare it with a later one, so that only one is in memory at a time.
struct Baseline {
    struct PathTotal {
        uint64_t key = 0;  // a hash of the path's names
        uint64_t type = 0; // and of its last type
        Amount own;
        Amount below; // with all that is reached through it
    };

    Origin origin;
    std::vector<Gap> gaps;
    Totals totals;
    // By key. A type's name depends on which other types its heap has, so types go by their
    // spellings where both heaps have those.
    std::vector<PathTotal> paths_by_name;
    std::vector<PathTotal> paths_by_spelling;
    std::optional<uint64_t> native_bytes;
};

Baseline make_baseline(Analysis& analysis);

struct Change {
    Amount before;
    Amount after;

    int64_t count() const { return static_cast<int64_t>(after.count - before.count); }
    int64_t bytes() const { return static_cast<int64_t>(after.bytes - before.bytes); }
};

struct TypeChange {
    std::string name;
    Change change;
};

// A path also gains the objects that had another before, and objects have no identity from one heap
// to the next. What is new is what no other path's loss of like objects can account for.
struct PathChange {
    Holders::NodeId node = 0; // in the later heap
    Change own;
    Change below;
    uint64_t own_new_bytes = 0;
    uint64_t below_new_bytes = 0;
};

// Of reachable objects only.
struct Growth {
    Change total;
    std::vector<TypeChange> types; // those that changed, the most grown first
    std::vector<PathChange> paths; // those that lead to new bytes, likewise
};

Growth compare(const Baseline& before, Analysis& after);

} // namespace clrscope::heap
