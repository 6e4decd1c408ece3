#include "inspect/heap/walk.h"
#include "os/parallel.h"
#include "support/error.h"
#include "support/text.h"

#include <numeric>

namespace clrscope::inspect {

void number_objects(Walk& walk, heap::Heap& heap) {
    uint64_t count = 0;
    std::vector<uint32_t> first_positions{0};
    for (const Walk::Piece& piece : walk.pieces) {
        const auto first = static_cast<heap::ObjectId>(count);
        heap.stretches.push_back({piece.start, first, piece.region});
        for (heap::Damage damage : piece.damage) {
            damage.object += first;
            heap.damage.push_back(damage);
        }
        for (const heap::BlankArray& blank : piece.blank_arrays) {
            heap.blank_arrays.push_back({first + blank.array, blank.zero_bytes});
        }
        count += piece.to.objects - piece.from.objects;
        first_positions.push_back(first_positions.back() +
                                  static_cast<uint32_t>((piece.end - piece.start) / heap::kWord));
    }
    if (count > heap::kMostObjects) {
        fail("the heap has {} objects, and clrscope holds at most {}.", format_count(count),
             format_count(heap::kMostObjects));
    }
    heap.tags = os::Column<uint32_t>(count);
    heap.positions = os::Column<uint32_t>(count + 1);
    heap.positions[count] = first_positions.back();
    os::in_parallel(walk.pieces.size(), [&](size_t stretch, size_t) {
        const Walk::Piece& piece = walk.pieces[stretch];
        Walk::Lane& lane = walk.lanes[piece.lane];
        const heap::ObjectId first = heap.stretches[stretch].first;
        const auto words = lane.words.part(piece.from.objects, piece.to.objects);
        std::ranges::copy(lane.tags.part(piece.from.objects, piece.to.objects), &heap.tags[first]);
        std::exclusive_scan(words.begin(), words.end(), &heap.positions[first],
                            first_positions[stretch]);
        lane.tags.release(piece.from.objects, piece.to.objects);
        lane.words.release(piece.from.objects, piece.to.objects);
    });
    for (Walk::Lane& lane : walk.lanes) {
        heap.unlisted.resize(heap.types.size());
        for (size_t type = 0; type < lane.totals.size(); ++type) {
            heap.unlisted[type].add(lane.totals[type]);
        }
        lane.tags = {};
        lane.words = {};
    }
}

} // namespace clrscope::inspect
