#include "heap/heap.h"
#include "runtime/facts.h"
#include "support/error.h"

namespace clrscope::runtime {
namespace {

using heap::Generation;

constexpr size_t kMostHeaps = 4096;
constexpr size_t kGenerationCount = 5;
// One for each generation, then for the critical and the plain objects that are due.
constexpr size_t kFillPointerCount = kGenerationCount + 2;
constexpr uint64_t kLargestRegion = uint64_t{1} << 42U;

void add_allocation_gap(Address pointer, Address limit, HeapLayout& layout) {
    // The collector keeps room for a free object behind the limit.
    if (pointer != 0 && pointer <= limit) {
        layout.allocation_gaps.push_back({pointer, limit + heap::kSmallestObject});
    }
}

void add_threads(Dac& dac, HeapLayout& layout) {
    const auto store = dac.thread_store();
    layout.has_all_threads = store.has_value();
    std::set<Address> seen;
    for (Address at = store ? store->first : 0; store && at != 0;) {
        const auto thread = dac.thread_data(at);
        if (!thread || !seen.insert(at).second) {
            layout.has_all_threads = false;
            return;
        }
        add_allocation_gap(thread->allocation_pointer, thread->allocation_limit, layout);
        if (thread->os_id != 0 &&
            (thread->state & (abi::ThreadData::kDead | abi::ThreadData::kUnstarted)) == 0) {
            layout.threads.push_back(
                {at, thread->os_id, thread->id, at == store->finalizer, thread->is_cooperative != 0,
                 (thread->state & abi::ThreadData::kHijacked) != 0, thread->frame});
        }
        at = thread->next;
    }
}

// One of the collector's heaps: the server collector has several.
class GcHeap {
public:
    GcHeap(Dac& dac, Address address, uint32_t number, HeapLayout& layout)
        : dac_(&dac), address_(address), number_(number), layout_(&layout) {}

    void read() {
        const auto details = dac_->heap_details(address_);
        generations_ = dac_->generations(address_, kGenerationCount);
        const auto fill = dac_->finalizer_fill_pointers(address_, kFillPointerCount);
        if (!details || generations_.size() != kGenerationCount ||
            fill.size() != kFillPointerCount) {
            layout_->has_all_regions = false;
            return;
        }
        details_ = *details;
        layout_->has_regions = details_.saved_sweep_segment == abi::GcHeapDetails::kNoSegments;
        layout_->reserved =
            layout_->has_regions ? Range{details_.lowest, details_.highest} : Range();
        layout_->finalizer_queues.push_back({fill[kGenerationCount - 1], fill.back()});
        add_allocation_gap(generations_[0].allocation_pointer, generations_[0].allocation_limit,
                           *layout_);
        // Without regions the young generations lie in the last segment of the old one.
        for (size_t index = layout_->has_regions ? 0 : 2; index < kGenerationCount; ++index) {
            add_segments(generations_[index].first_segment, static_cast<Generation>(index));
        }
    }

private:
    void add_segments(Address first, Generation generation) {
        for (Address at = first; at != 0;) {
            const auto segment = dac_->segment_data(at);
            if (!segment || !seen_.insert(at).second) {
                layout_->has_all_regions = false;
                return;
            }
            // The segment in which objects are being made does not know its own end.
            const bool is_ephemeral = at == details_.ephemeral_segment;
            const Address end = is_ephemeral ? details_.allocated : segment->allocated;
            if (is_ephemeral && !layout_->has_regions) {
                add_region(segment->start, generations_[1].start, 0, Generation::Two);
                add_region(generations_[1].start, generations_[0].start, 0, Generation::One);
                add_region(generations_[0].start, end, segment->committed, Generation::Zero);
            } else {
                const bool is_frozen = (segment->flags & abi::SegmentData::kFrozen) != 0;
                add_region(segment->start, end, segment->committed,
                           is_frozen ? Generation::Frozen : generation);
            }
            at = segment->next;
        }
    }

    void add_region(Address start, Address end, Address committed, Generation generation) {
        if (start == 0 || start > end || end - start > kLargestRegion ||
            (start | end) % heap::kWord != 0) {
            layout_->has_all_regions = false;
            return;
        }
        layout_->regions.push_back({start, end, std::max(committed, end), generation, number_});
    }

    Dac* dac_;
    Address address_;
    uint32_t number_;
    HeapLayout* layout_;
    abi::GcHeapDetails details_{};
    std::vector<abi::GenerationData> generations_;
    std::set<Address> seen_;
};

void drop_overlaps(HeapLayout& layout) {
    std::ranges::sort(layout.regions, {}, [](const heap::Region& region) {
        return std::pair(region.start, region.end);
    });
    Address end = 0;
    const size_t dropped = std::erase_if(layout.regions, [&](const heap::Region& region) {
        const bool overlaps = region.start < end;
        end = overlaps ? end : region.end;
        return overlaps;
    });
    layout.has_all_regions = layout.has_all_regions && dropped == 0;
}

} // namespace

HeapLayout read_threads(Dac& dac) {
    HeapLayout layout;
    if (const auto globals = dac.globals()) {
        layout.free_table = globals->free;
        layout.string_table = globals->string;
    }
    add_threads(dac, layout);
    return layout;
}

HeapLayout read_heap_layout(Dac& dac) {
    const auto collector = dac.gc_data();
    if (!collector || !dac.globals() || collector->heap_count > kMostHeaps) {
        fail("it does not find the GC's data");
    }
    HeapLayout layout = read_threads(dac);
    layout.has_server_gc = collector->is_server != 0;
    layout.is_walkable = collector->is_walkable != 0;
    const auto heaps =
        layout.has_server_gc ? dac.server_heaps(collector->heap_count) : std::vector<Address>{0};
    if (!heaps) {
        fail("it does not find the server GC's heaps");
    }
    for (uint32_t number = 0; number < heaps->size(); ++number) {
        GcHeap(dac, (*heaps)[number], number, layout).read();
    }
    drop_overlaps(layout);
    const Range shared = dac.shared_allocation_context();
    add_allocation_gap(shared.start, shared.end, layout);
    std::ranges::sort(layout.allocation_gaps, {}, &Range::start);
    return layout;
}

} // namespace clrscope::runtime
