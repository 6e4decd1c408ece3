#include "gc/sweep/space.h"

#include <bit>

namespace clrscope::gc {
namespace {

size_t bin_of(size_t size) {
    return static_cast<size_t>(std::bit_width(size)) - 1;
}

} // namespace

Range Space::pick_hole(size_t least) {
    // Not every hole in the size's own bin is large enough, and a search of them all would be slow.
    constexpr size_t kTries = 8;
    for (size_t index = std::max(first_bin_, bin_of(least)); index < kBins; ++index) {
        Vec<Range>& bin = bins_[index];
        for (size_t tried = 1; tried <= std::min(bin.size(), kTries); ++tried) {
            if (Range& place = bin[bin.size() - tried]; place.size() >= least) {
                const Range hole = std::exchange(place, bin[bin.size() - 1]);
                pop(bin);
                binned_bytes_[index] -= hole.size();
                push(opened_, hole);
                return hole;
            }
        }
    }
    return {};
}

Range Space::peek(Use use, size_t least, size_t most) {
    Range& current = current_[use];
    if (current.size() < least) {
        // The rest of the last one waits for the next sweep.
        if (const Range hole = pick_hole(least); !hole.empty()) {
            current = hole;
        }
    }
    const Range from = current.size() >= least ? current : Range{top_, addresses_.end};
    return from.size() >= least ? Range{from.start, from.start + std::min(from.size(), most)}
                                : Range{};
}

void Space::take(Use use, Range range) {
    (range.start < top_ ? current_[use].start : top_) = range.end;
    taken_ += range.size();
}

void Space::sweep_range(Marks& marks, Range range) {
    marks.forget_runs(range);
    for (Address place = range.start; place < range.end;) {
        const Address start = marks.next_free({place, range.end});
        const Range hole{start, marks.next_covered({start, range.end})};
        marked_ += start - place;
        place = hole.end;
        if (hole.end == top_) {
            top_ = hole.start;
        } else if (hole.size() >= kSmallestHole) {
            push(bins_[bin_of(hole.size())], hole);
            binned_bytes_[bin_of(hole.size())] += hole.size();
        }
    }
}

// A hole ends at marked objects, which only a full collection frees. So what a young collection
// frees never borders on another hole.
void Space::sweep(Marks& marks, bool everywhere) {
    if (everywhere) {
        for (Vec<Range>& bin : bins_) {
            Vec<Range>().swap(bin);
        }
        binned_bytes_ = {};
        marked_ = 0;
        opened_.clear();
        old_top_ = addresses_.start;
    }
    sweep_range(marks, {old_top_, top_});
    // The first to be used again are those that were used first, and are likely still in the cache.
    while (!opened_.empty()) {
        sweep_range(marks, pop(opened_));
    }
    old_top_ = top_;
    current_ = {};
    taken_ = 0;
}

void Space::tolerate_waste(uint64_t bytes) {
    constexpr size_t kQuickHole = 4 * kKiB;
    uint64_t waste = 0;
    for (first_bin_ = 0; first_bin_ < bin_of(kQuickHole); ++first_bin_) {
        if (waste += binned_bytes_[first_bin_]; waste > bytes) {
            break;
        }
    }
}

} // namespace clrscope::gc
