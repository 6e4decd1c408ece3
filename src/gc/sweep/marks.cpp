#include "gc/sweep/marks.h"

#include <bit>

namespace clrscope::gc {

void Marks::cover(Range range) {
    uint64_t bits = ~(bit(range.start) - 1);
    Address place = round_down(range.start, kGroupBytes);
    for (; place + kGroupBytes <= range.end; place += kGroupBytes) {
        group(place).covered |= std::exchange(bits, UINT64_MAX);
    }
    if (place != range.end) {
        group(place).covered |= bits & (bit(range.end) - 1);
    }
}

template <class Bits> Address Marks::find(Range range, const Bits& bits) const {
    uint64_t wanted = ~(bit(range.start) - 1);
    for (Address place = round_down(range.start, kGroupBytes); place < range.end;
         place += kGroupBytes) {
        if (const uint64_t found = bits(group(place)) & std::exchange(wanted, UINT64_MAX)) {
            return std::min(place + kWord * static_cast<size_t>(std::countr_zero(found)),
                            range.end);
        }
    }
    return range.end;
}

Address Marks::next_covered(Range range) const {
    return find(range, [](const Group& own) { return own.covered; });
}

Address Marks::next_free(Range range) const {
    return find(range, [](const Group& own) { return ~own.covered; });
}

Address Marks::next_start(Range range) const {
    return find(range, [](const Group& own) { return own.starts; });
}

Address Marks::last_start(Range range) const {
    const Address last = range.end - kWord;
    uint64_t wanted = bit(last) | (bit(last) - 1);
    for (Address place = round_down(last, kGroupBytes);
         !range.empty() && place + kGroupBytes > range.start; place -= kGroupBytes) {
        if (const uint64_t found = group(place).starts & std::exchange(wanted, UINT64_MAX)) {
            const Address start = place + kWord * static_cast<size_t>(63 - std::countl_zero(found));
            return start >= range.start ? start : 0;
        }
    }
    return 0;
}

void Marks::forget_runs(Range range) {
    for (Address place = round_down(range.start, kGroupBytes); place < range.end;
         place += kGroupBytes) {
        // Without the test, this would take memory for the marks of what is all free.
        if (Group& own = group(place); (own.starts & ~own.covered) != 0) {
            own.starts &= own.covered;
        }
    }
}

void Marks::clear(Range range) {
    discard({address_of(&group(range.start)), address_of(&group(range.end))});
}

} // namespace clrscope::gc
