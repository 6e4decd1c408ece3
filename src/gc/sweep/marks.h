#pragma once

#include "gc/memory.h"

namespace clrscope::gc {

// Two bits for each word of the heap. "Covered" is set all through a marked object, so the clear
// stretches are the free space, and sweeping touches no object. "Start" is set at a marked object,
// and where a run of young objects begins.
class Marks {
public:
    static constexpr size_t kGroupBytes = 64 * kWord;
    static constexpr size_t table_size(size_t heap_size) {
        return heap_size / kGroupBytes * sizeof(Group);
    }

    // `table` is zeroed, and `start` is the first address that it describes.
    Marks(Address table, Address start) : groups_(table - table_size(start)) {}

    bool is_covered(Address address) const { return (group(address).covered & bit(address)) != 0; }
    void set_start(Address address) { group(address).starts |= bit(address); }

    void mark(Address object, size_t size) {
        Group& first = group(object);
        first.starts |= bit(object);
        if (object % kGroupBytes + size < kGroupBytes) [[likely]] {
            first.covered |= bit(object + size) - bit(object);
        } else {
            cover({object, object + size});
        }
    }

    // Each gives the first such word in the range, or else its end.
    Address next_covered(Range range) const;
    Address next_free(Range range) const;
    Address next_start(Range range) const;
    // The last start in the range, or zero.
    Address last_start(Range range) const;

    // Only the starts of marked objects remain, in the whole groups that the range touches.
    void forget_runs(Range range);
    // The range is aligned so that its marks fill whole pages.
    void clear(Range range);

private:
    struct Group {
        uint64_t starts;
        uint64_t covered;
    };

    static uint64_t bit(Address address) { return uint64_t{1} << (address / kWord % 64); }
    Group& group(Address address) const { return at<Group>(groups_ + table_size(address)); }
    void cover(Range range);
    template <class Bits> Address find(Range range, const Bits& bits) const;

    Address groups_;
};

} // namespace clrscope::gc
