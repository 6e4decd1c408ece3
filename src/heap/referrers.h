#pragma once

#include "heap/heap.h"

namespace clrscope::heap {

// The graph turned round.
class Referrers {
public:
    explicit Referrers(const Heap& heap) : starts_(size_t{heap.count()} + 1) {
        for (const ObjectId target : heap.targets) {
            if (target != kNoObject) {
                ++starts_[target];
            }
        }
        uint32_t total = 0;
        for (uint32_t& count : starts_) {
            count = total += count;
        }
        edges_ = os::Column<EdgeId>(total);
        for (auto edge = static_cast<EdgeId>(heap.targets.size()); edge-- > 0;) {
            if (const ObjectId target = heap.targets[edge]; target != kNoObject) {
                edges_[--starts_[target]] = edge;
            }
        }
    }

    std::span<const EdgeId> edges_to(ObjectId object) const {
        return edges_.part(starts_[object], starts_[object + 1]);
    }

private:
    os::Column<uint32_t> starts_;
    os::Column<EdgeId> edges_;
};

inline ObjectId source_of(const Heap& heap, EdgeId edge) {
    return static_cast<ObjectId>(std::ranges::upper_bound(heap.first_edges, edge) -
                                 heap.first_edges.begin() - 1);
}

} // namespace clrscope::heap
