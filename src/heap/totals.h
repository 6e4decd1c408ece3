#pragma once

#include "heap/analysis.h"

namespace clrscope::heap {

// Types of one name are one row, such as a type that is loaded twice.
struct TypeTotal {
    std::string name;
    std::vector<Address> method_tables;
    Amount amount;
    uint64_t retained = 0;
    symbols::Spellings spellings = {};
    bool is_collectible = false; // any of them
};

struct Totals {
    bool only_reachable = false;
    bool has_retained = false;
    bool has_free = true;
    Amount counted;
    Amount dead; // only if they are not counted
    uint64_t free_bytes = 0;
    uint64_t unread_bytes = 0;
    std::vector<TypeTotal> types; // the largest first
};

Totals total_by_type(Analysis& analysis, bool only_reachable, bool with_retained);

// With the padding of objects, so that the parts add up to the size.
struct Occupancy {
    uint64_t regions = 0;
    uint64_t size = 0;
    uint64_t committed = 0;
    Amount alive;
    Amount dead;
    uint64_t free_bytes = 0;
    uint64_t largest_free = 0;
    uint64_t unread_bytes = 0;
    uint64_t pinned = 0; // objects that a handle or a local pins

    void add(const Occupancy& other);
};

std::vector<Occupancy> occupancy_by_region(Analysis& analysis);
std::array<Occupancy, kGenerations> by_generation(const Heap& heap,
                                                  const std::vector<Occupancy>& regions);

// Reachable strings with the same text.
struct Duplicates {
    ObjectId example = kNoObject;
    uint64_t count = 0;
    uint64_t wasted = 0; // by all but one
};

struct StringTotals {
    Amount alive;
    Amount wasted;
    std::vector<Duplicates> groups; // the most wasteful first
};

StringTotals find_duplicates(Analysis& analysis);

// Damage that matters. A dead object may refer to one that has been swept.
std::vector<Damage> find_corruption(Analysis& analysis);

// The objects that `wanted` accepts with the highest `weight`, highest first.
template <class Wanted, class Weight>
std::vector<ObjectId> largest(ObjectId count, size_t most, const Wanted& wanted,
                              const Weight& weight) {
    const auto heavier = [&](ObjectId one, ObjectId other) {
        return std::pair(weight(one), other) > std::pair(weight(other), one);
    };
    std::vector<ObjectId> best;
    for (ObjectId object = 0; object < count; ++object) {
        if (!wanted(object) || (best.size() == most && !heavier(object, best.front()))) {
            continue;
        }
        best.push_back(object);
        std::ranges::push_heap(best, heavier);
        if (best.size() > most) {
            std::ranges::pop_heap(best, heavier);
            best.pop_back();
        }
    }
    std::ranges::sort(best, heavier);
    return best;
}

} // namespace clrscope::heap
