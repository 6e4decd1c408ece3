#include "inspect/address_space.h"

#include "profile/memory.h"
#include "support/text.h"

namespace clrscope::inspect {
namespace {

using profile::ResidentPart;

constexpr uint64_t kFollowsUsed = 1, kMapped = 2, kFlags = 7;
constexpr uint64_t kLargestBlock = uint64_t{1} << 40U;
constexpr uint64_t kArenaSize = uint64_t{64} << 20U;

uint64_t total_size(std::span<const Range> ranges) {
    uint64_t size = 0;
    for (const Range& range : ranges) {
        size += range.end - range.start;
    }
    return size;
}

// Zero unless a block starts there that malloc has mapped by itself.
uint64_t size_of_mapped_block(Memory& memory, Address page) {
    const auto [before, size] =
        memory.get<std::array<uint64_t, 2>>(page).value_or(std::array<uint64_t, 2>{});
    return before == 0 && size % kSmallestPage == kMapped && size < kLargestBlock ? size - kMapped
                                                                                  : 0;
}

// The heap of an arena other than the main one starts with a pointer to the arena's state, and its
// size is third.
bool starts_arena_heap(Memory& memory, Address page) {
    if (page % kArenaSize != 0) {
        return false;
    }
    const auto [state, previous, size] =
        memory.get<std::array<uint64_t, 3>>(page).value_or(std::array<uint64_t, 3>{});
    return (state % kArenaSize == 0x20 || state % kArenaSize == 0x30) && size <= kArenaSize;
}

// Reads the headers of glibc's blocks. Each holds its size, with flags in the low bits.
class MallocWalk {
public:
    MallocWalk(Memory& memory, const std::vector<Range>& pages, const std::vector<Address>& borders)
        : memory_(memory), pages_(&pages), borders_(&borders) {
        Address done = 0;
        for (const Range& range : pages) {
            for (Address page = std::max(range.start, done); page < range.end; page = done) {
                const Address end = walk_from(page);
                resident += end != 0 ? resident_between(page, end) : 0;
                done = std::max(page + kSmallestPage,
                                (end + kSmallestPage - 1) / kSmallestPage * kSmallestPage);
            }
        }
    }

    std::vector<MallocBlock> blocks;
    uint64_t resident = 0; // with what is free

private:
    static constexpr uint64_t kHeader = 16;
    // Other data passes for a few headers by chance.
    static constexpr size_t kFewestInMainArena = 32;

    uint64_t word_at(Address address) { return memory_.get<uint64_t>(address).value_or(0); }

    uint64_t resident_between(Address start, Address end) const {
        uint64_t bytes = 0;
        for (auto at = std::ranges::upper_bound(*pages_, start, {}, &Range::end);
             at != pages_->end() && at->start < end; ++at) {
            bytes += std::min(at->end, end) - std::max(at->start, start);
        }
        return bytes;
    }

    void add(Address header, uint64_t size) {
        blocks.push_back(
            {header + kHeader, size - kHeader, resident_between(header, header + size)});
    }

    // Returns where they end. The last is the free rest of its arena.
    Address walk_blocks(Address at, Address limit) {
        for (uint64_t word = word_at(at + sizeof at);;) {
            const uint64_t size = word & ~kFlags;
            if (size < kHeader || size % kHeader != 0 || size > limit - at ||
                (word & kMapped) != 0) {
                return at;
            }
            word = at + size < limit ? word_at(at + size + sizeof at) : 0;
            if ((word & kFollowsUsed) != 0) {
                add(at, size);
            }
            at += size;
        }
    }

    // Data that passes for the header of a mapped block must not swallow what lies after it. A core
    // leaves out untouched pages, so it is only asked that no file or heap is in the way.
    bool is_inside_one_area(Address start, uint64_t size) const {
        const auto next = std::ranges::upper_bound(*borders_, start);
        return next == borders_->end() || start + size <= *next;
    }

    // The state grew in glibc 2.27, and has padding where the first block had its size before.
    Address block_after_state(Address state) {
        constexpr uint64_t kOldSize = 0x890, kSize = 0x8A0;
        return state + (word_at(state + kOldSize + sizeof state) != 0 ? kOldSize : kSize);
    }

    // The end of what malloc has from this page on, or zero.
    Address walk_from(Address page) {
        const auto [first, second, third] =
            memory_.get<std::array<uint64_t, 3>>(page).value_or(std::array<uint64_t, 3>{});
        if (starts_arena_heap(memory_, page)) {
            const uint64_t header = first % kArenaSize;
            walk_blocks(first - header == page ? block_after_state(first) : page + header,
                        page + third);
            return page + third;
        }
        if (const uint64_t size = size_of_mapped_block(memory_, page);
            size != 0 && is_inside_one_area(page, size)) {
            add(page, size);
            return page + size;
        }
        const size_t before = blocks.size();
        const Address end = first == 0 && (second & kFlags) == kFollowsUsed
                                ? walk_blocks(page, page + kLargestBlock)
                                : 0;
        if (end % kSmallestPage == 0 && blocks.size() - before >= kFewestInMainArena) {
            return end;
        }
        blocks.resize(before);
        return 0;
    }

    CachedMemory memory_;
    const std::vector<Range>* pages_;
    const std::vector<Address>* borders_; // where memory with another use starts
};

// The kernel joins a stack with a like mapping just above it.
Address end_of_stack_in(const Image& image, Range rest) {
    constexpr Address kLargestStack = Address{64} << 20U;
    Address page = (rest.start / image.page_size + 1) * image.page_size;
    while (page < std::min(rest.end, rest.start + kLargestStack) &&
           size_of_mapped_block(*image.memory, page) == 0 &&
           !starts_arena_heap(*image.memory, page)) {
        page += image.page_size;
    }
    return page;
}

// The agent reads the far end of each stack. The kernel then shows its one page of zeros as present
// there, which takes no memory.
bool is_only_read(Memory& memory, Range range) {
    using Page = std::array<uint64_t, kSmallestPage / sizeof(uint64_t)>;
    for (Address at = range.start; at < range.end; at += sizeof(Page)) {
        if (memory.get<Page>(at) != Page{}) {
            return false;
        }
    }
    return true;
}

// Cuts an area where its use changes.
template <class Visit>
void for_each_use(const Image& image, const HeapLayout& layout, const Visit& visit) {
    const uint64_t page = image.page_size;
    std::vector<std::pair<Range, ResidentPart>> known;
    known.reserve(image.mappings.size());
    for (const os::MappedFile& file : image.mappings) {
        known.push_back(
            {{file.start, file.end},
             contains(file.path, "doublemapper") ? ResidentPart::Code : ResidentPart::Files});
    }
    known.emplace_back(layout.reserved, ResidentPart::ManagedUndivided);
    for (const heap::Region& region : layout.regions) {
        if (region.start - layout.reserved.start >= layout.reserved.end - layout.reserved.start) {
            known.push_back(
                {{region.start / page * page, (region.committed + page - 1) / page * page},
                 ResidentPart::ManagedUndivided});
        }
    }
    for (const os::ThreadRegisters& thread : image.threads) {
        const Address top = stack_pointer(thread.registers);
        if (const auto area = std::ranges::upper_bound(image.areas, top, {}, &Range::end);
            area != image.areas.end() && area->start <= top) {
            known.push_back(
                {{area->start, end_of_stack_in(image, {top, area->end})}, ResidentPart::Stacks});
        }
    }
    std::ranges::sort(known, {}, [](const auto& each) { return each.first.start; });
    auto next = known.begin();
    for (auto [at, end] : image.areas) {
        while (at < end) {
            next = std::find_if(next, known.end(),
                                [at = at](const auto& each) { return each.first.end > at; });
            const bool is_known = next != known.end() && next->first.start <= at;
            const Address until =
                next == known.end() ? end
                                    : std::min(end, is_known ? next->first.end : next->first.start);
            visit(Range{at, until}, is_known ? next->second : ResidentPart::Other);
            at = until;
        }
    }
}

} // namespace

AddressSpace divide_address_space(const Image& image, const HeapLayout& layout) {
    AddressSpace space{std::vector<uint64_t>(profile::kResidentParts), {}};
    const auto part = [&](ResidentPart which) -> uint64_t& {
        return space.parts[static_cast<size_t>(which)];
    };
    std::vector<Range> others;
    std::vector<Address> borders;
    for_each_use(image, layout, [&](Range range, ResidentPart use) {
        if (use != ResidentPart::Other) {
            borders.push_back(range.start);
        }
        if (use != ResidentPart::Files || image.origin.source != heap::Source::Core) {
            std::vector<Range> pages = image.resident_in(range);
            if (use == ResidentPart::Stacks && !pages.empty() &&
                is_only_read(*image.memory, pages[0])) {
                pages.erase(pages.begin());
            }
            part(use) += total_size(pages);
            others.insert(others.end(), pages.begin(),
                          use == ResidentPart::Other ? pages.end() : pages.begin());
        }
    });
    MallocWalk walk(*image.memory, others, borders);
    space.blocks = std::move(walk.blocks);
    for (const MallocBlock& block : space.blocks) {
        part(ResidentPart::MallocUsed) += block.resident;
    }
    part(ResidentPart::MallocFree) = walk.resident - part(ResidentPart::MallocUsed);
    part(ResidentPart::Other) -= walk.resident;
    return space;
}

std::vector<MallocBlock> find_malloc_blocks_if_many(const Image& image, const HeapLayout& layout) {
    const uint64_t least = heap::NativeMemory::least_of_interest(heap::size_of(layout.regions));
    std::vector<Range> others;
    std::vector<Address> borders;
    for_each_use(image, layout, [&](Range range, ResidentPart use) {
        if (use != ResidentPart::Other) {
            borders.push_back(range.start);
        } else {
            others.push_back(range);
        }
    });
    std::vector<Range> pages;
    for (const Range& range : total_size(others) >= least ? others : std::span<Range>()) {
        std::ranges::copy(image.resident_in(range), std::back_inserter(pages));
    }
    return total_size(pages) >= least ? MallocWalk(*image.memory, pages, borders).blocks
                                      : std::vector<MallocBlock>();
}

} // namespace clrscope::inspect
