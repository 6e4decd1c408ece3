#include "inspect/dump/inspector.h"

namespace clrscope::inspect {
namespace {

// The first place among the region's first objects where none can be read, or else its end.
Address first_break(Memory& memory, TypeTable& types, const HeapLayout& layout,
                    const heap::Region& region) {
    constexpr size_t kObjectsTried = 2000;
    Address at = region.start;
    for (size_t count = 0; at < region.end && count < kObjectsTried; ++count) {
        const auto gap = std::ranges::lower_bound(layout.allocation_gaps, at, {}, &Range::start);
        if (gap != layout.allocation_gaps.end() && gap->start == at) {
            at = gap->end;
            continue;
        }
        const heap::Type* type =
            types.find(memory.get<Address>(at).value_or(0) & ~clr::layout::kMarkBits).type;
        if (type == nullptr) {
            return at;
        }
        const uint64_t length = memory.get<uint32_t>(at + clr::layout::kLength).value_or(0);
        at += (type->base_size + length * type->item_size + heap::kWord - 1) / heap::kWord *
              heap::kWord;
    }
    return region.end;
}

} // namespace

// A whole dump lacks pages too, but only those that were never touched, where no object starts.
bool lacks_heap(Memory& memory, const HeapLayout& layout) {
    constexpr size_t kRegionsTried = 16;
    constexpr Address kNear = 64 * kSmallestPage;
    TypeTable types(memory, layout.free_table, layout.string_table);
    const size_t step = layout.regions.size() / kRegionsTried + 1;
    for (size_t index = 0; index < layout.regions.size(); index += step) {
        const heap::Region& region = layout.regions[index];
        const Address start = first_break(memory, types, layout, region);
        for (Address at = start; at < std::min(start + kNear, region.end); at += kSmallestPage) {
            if (!memory.get<uint8_t>(at)) {
                return true;
            }
        }
    }
    return !layout.has_all_regions;
}

} // namespace clrscope::inspect
