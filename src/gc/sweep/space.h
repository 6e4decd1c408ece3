#pragma once

#include "gc/sweep/marks.h"

#include <array>

namespace clrscope::gc {

// The free space in one stretch of addresses: the holes between marked objects, and all above them.
// It touches no memory of the heap.
class Space {
public:
    // A hole below this is left until a neighbour dies.
    static constexpr size_t kSmallestHole = 128;

    // Small runs and large objects come from different holes, so that neither wastes the other's.
    enum Use : uint8_t { Runs, Objects };

    explicit Space(Range addresses) : addresses_(addresses), top_(addresses.start) {}

    // At least `least` bytes, and up to `most` if the hole has them. Empty if there is no room.
    Range peek(Use use, size_t least, size_t most);
    // What `peek` has just given.
    void take(Use use, Range range);

    // Finds the holes anew: everywhere, or only where something has been taken since.
    void sweep(Marks& marks, bool everywhere);
    // Small holes are slow to allocate from. They are passed over as long as they add up to less.
    void tolerate_waste(uint64_t bytes);

    Range addresses() const { return addresses_; }
    // Nothing lies outside this.
    Range extent() const { return {addresses_.start, top_}; }
    uint64_t marked_bytes() const { return marked_; }
    uint64_t taken_bytes() const { return taken_; }
    // The smallest first, and last all that is above.
    template <class Visit> void for_each_hole(const Visit& visit) const {
        for (const Vec<Range>& bin : bins_) {
            std::ranges::for_each(bin, visit);
        }
        visit(Range{top_, addresses_.end});
    }

private:
    static constexpr size_t kBins = 48;

    Range pick_hole(size_t least);
    void sweep_range(Marks& marks, Range range);

    Range addresses_;
    Address top_;
    // By the highest bit of their size.
    std::array<Vec<Range>, kBins> bins_;
    std::array<uint64_t, kBins> binned_bytes_{};
    size_t first_bin_ = 0;
    std::array<Range, 2> current_{};
    // The holes that have left the bins since the last sweep, whole, and where the top was then.
    Vec<Range> opened_;
    Address old_top_ = addresses_.start;
    uint64_t marked_ = 0;
    uint64_t taken_ = 0;
};

} // namespace clrscope::gc
