#pragma once

#include "gc/memory.h"

namespace clrscope::gc {

// Hands out addresses in a circle, so that each stays closed for as long as possible.
class Ring {
public:
    explicit Ring(Range addresses) : addresses_(addresses), cursor_(addresses.start) {}

    // Zeroed pages, aligned to `unit`. Empty if there is no room.
    Range open(size_t size, size_t unit);
    // `kept` is whole pages, sorted by start, and may overlap. Returns the bytes that stay open
    // against that wish, and read as zeros: the system allows only so many mappings.
    uint64_t close_all_but(const Vec<Range>& kept);

    // The open pages that reach up to this one without a gap.
    Range open_before(Address page) const;

    uint64_t laps() const { return laps_; }

private:
    Range find_room(Address from, size_t size, size_t unit) const;

    Range addresses_;
    Address cursor_;
    uint64_t laps_ = 0;
    Vec<Range> open_; // sorted
};

// Adds to a list that is sorted by start, and joins what touches.
inline void append_joined(Vec<Range>& list, Range range) {
    if (!list.empty() && list[list.size() - 1].end >= range.start) {
        list[list.size() - 1].end = std::max(list[list.size() - 1].end, range.end);
    } else {
        push(list, range);
    }
}

} // namespace clrscope::gc
