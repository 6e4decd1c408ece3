#include "gc/check/ring.h"

namespace clrscope::gc {

Range Ring::find_room(Address from, size_t size, size_t unit) const {
    Address start = round_up(from, unit);
    for (const Range* next = std::ranges::upper_bound(open_, start, {}, &Range::end);
         next != open_.end() && next->start < start + size; ++next) {
        start = std::max(start, round_up(next->end, unit));
    }
    return start + size <= addresses_.end ? Range{start, start + size} : Range{};
}

Range Ring::open(size_t size, size_t unit) {
    size = round_up(size, unit);
    Range room = find_room(cursor_, size, unit);
    const bool wraps = room.empty();
    room = wraps ? find_room(addresses_.start, size, unit) : room;
    if (room.empty() || !open_pages(room)) {
        return {};
    }
    push(open_, room);
    std::rotate(std::upper_bound(open_.begin(), open_.end() - 1, room,
                                 [](Range one, Range other) { return one.start < other.start; }),
                open_.end() - 1, open_.end());
    laps_ += wraps ? 1 : 0;
    cursor_ = room.end;
    return room;
}

Range Ring::open_before(Address page) const {
    Range stretch{page, page};
    for (const Range* next = std::ranges::upper_bound(open_, page, {}, &Range::end);
         next != open_.begin() && next[-1].end == stretch.start; --next) {
        stretch.start = next[-1].start;
    }
    return stretch;
}

// An island takes two of the 65,530 mappings that a process has by default. Small gaps are given up
// first.
uint64_t Ring::close_all_but(const Vec<Range>& kept) {
    constexpr size_t kMostIslands = 24'000;
    constexpr size_t kManyIslands = 16'000;
    constexpr size_t kSmallGap = 64 * kKiB;
    Vec<Range> islands;
    uint64_t unprotected = 0;
    const auto close = [&](Range gap) {
        const size_t most = gap.size() < kSmallGap ? kManyIslands : kMostIslands;
        if (!gap.empty() && (islands.size() >= most || !close_pages(gap))) {
            discard(gap);
            append_joined(islands, gap);
            unprotected += gap.size();
        }
    };
    const Range* next = kept.begin();
    Address done = 0;
    for (const Range range : open_) {
        done = std::max(done, range.start);
        for (; next != kept.end() && next->start < range.end; ++next) {
            close({done, next->start});
            append_joined(islands, *next);
            done = std::max(done, next->end);
        }
        close({done, range.end});
    }
    open_.swap(islands);
    return unprotected;
}

} // namespace clrscope::gc
