#include "inspect/heap/walk.h"
#include "support/progress_line.h"

namespace clrscope::inspect {

void find_duplicate_strings(Walk& walk, heap::Heap& heap) {
    size_t count = 0;
    for (const Walk::Lane& lane : walk.lanes) {
        count += lane.strings.size();
    }
    ProgressLine progress("comparing strings", count);
    // With 96 bits, two of a billion different strings are taken as equal once in 10^11 heaps.
    os::Column<const Walk::StringHash*> table(count + count / 2 + 1);
    for (size_t stretch = 0; stretch < walk.pieces.size(); ++stretch) {
        const Walk::Piece& piece = walk.pieces[stretch];
        for (size_t at = piece.from.strings; at < piece.to.strings; ++at) {
            Walk::StringHash& own = walk.lanes[piece.lane].strings[at];
            own.object += heap.stretches[stretch].first;
            size_t place = own.low % table.size();
            while (table[place] != nullptr &&
                   (table[place]->low != own.low || table[place]->high != own.high)) {
                place = place + 1 == table.size() ? 0 : place + 1;
            }
            if (table[place] == nullptr) {
                table[place] = &own;
            } else {
                heap.twins.push_back({own.object, table[place]->object});
            }
            progress.tick();
        }
    }
    std::ranges::stable_sort(heap.twins, {}, &heap::Twin::first);
}

} // namespace clrscope::inspect
