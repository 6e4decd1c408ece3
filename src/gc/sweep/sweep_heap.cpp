#include "gc/sweep/sweep_heap.h"

#include "base/page_size.h"

namespace clrscope::gc {
namespace {

// A run is handed out zeroed, and its last words stay so: they end a walk through its objects.
constexpr size_t kRunEnd = 2 * kWord;
constexpr size_t kRun = 16 * kKiB;
// An object above this gets a run to itself, and the thread keeps the one that it has.
constexpr size_t kLargestInRun = 2 * kKiB;

constexpr uint64_t kLeastYoungBudget = 16 * kMiB;
constexpr size_t kCard = size_t{1} << abi::kCardShift;

// Half for small objects, and the rest mostly for large ones. A space begins with the header of its
// first object.
Range part_of(Range addresses, size_t first_eighth, size_t last_eighth) {
    const size_t eighth = round_down(addresses.size() / 8, kHugePage);
    return {addresses.start + first_eighth * eighth + kHeader,
            addresses.start + (last_eighth + 1) * eighth};
}

// The bytes that the objects of a run fill.
Range bytes_of(Range run) {
    return {run.start - kHeader, run.end - kHeader};
}

void zero(Range bytes, bool is_mostly_fresh) {
    if (is_mostly_fresh && bytes.size() > kMiB) {
        discard(bytes);
    } else {
        fill(bytes, 0);
    }
}

} // namespace

bool SweepHeap::Tables::map(size_t heap_size) {
    const size_t marks_size = round_up(Marks::table_size(heap_size), page_size());
    const size_t residence_size = round_up(heap_size / Residence::kUnit + 1, page_size());
    const size_t cards_size = round_up(heap_size >> abi::kCardShift, page_size());
    marks = map_table(marks_size + residence_size + cards_size + (heap_size >> abi::kBundleShift));
    residence = marks + marks_size;
    cards = residence + residence_size;
    bundles = cards + cards_size;
    return marks != 0;
}

SweepHeap::SweepHeap(const Runtime& runtime, Range addresses, const Tables& tables,
                     uint64_t young_budget, bool is_collected)
    : Heap(addresses), tables_(tables), young_budget_(young_budget), is_collected_(is_collected),
      marks_(tables.marks, addresses.start), residence_(tables.residence, addresses.start),
      marker_(runtime, marks_, addresses),
      spaces_{Space(part_of(addresses, 0, 3)), Space(part_of(addresses, 4, 6)),
              Space(part_of(addresses, 7, 7))},
      full_at_(kLeastYoungBudget) {
    // Every page is a new one.
    if (!is_collected) {
        prefer_huge_pages(addresses);
    }
}

abi::BarrierSetting SweepHeap::barrier() const {
    const Range heap = addresses();
    if (!is_collected_) {
        return {};
    }
    // Young objects lie between the old ones, so any reference may be to one.
    return {.cards = tables_.cards - (heap.start >> abi::kCardShift),
            .bundles = tables_.bundles - (heap.start >> abi::kBundleShift),
            .heap_start = heap.start,
            .heap_end = heap.end,
            .young_start = heap.start,
            .young_end = heap.end};
}

Address SweepHeap::allocate(abi::AllocationContext& context, size_t exact_size, uint32_t flags,
                            uint64_t limit) {
    const size_t size = round_up(exact_size, kWord);
    const Kind kind = (flags & abi::kPinned) != 0  ? Pinned
                      : (flags & abi::kLarge) != 0 ? Large
                                                   : Small;
    if (kind == Small && size <= context.limit - context.next) {
        return std::exchange(context.next, context.next + size);
    }
    if (kind != Small || size > kLargestInRun) {
        const Range run =
            take_run(spaces_[kind], Space::Objects, size + kRunEnd, size + kRunEnd, flags, limit);
        (kind == Small ? context.bytes : context.large_bytes) += run.empty() ? 0 : size;
        return run.start;
    }
    // Any hole will do for a small object. One that is left for a larger object is lost for now.
    const Space::Use use = size + kRunEnd <= Space::kSmallestHole ? Space::Runs : Space::Objects;
    const Range run = take_run(spaces_[Small], use, size + kRunEnd, kRun, 0, limit);
    if (!run.empty()) {
        take_back(context);
        context.next = run.start + size;
        context.limit = run.end - kRunEnd;
        context.bytes += context.limit - run.start;
    }
    return run.start;
}

Range SweepHeap::take_run(Space& space, Space::Use use, size_t least, size_t most, uint32_t flags,
                          uint64_t limit) {
    Range run;
    uint64_t fresh = 0;
    {
        const Lock lock(mutex_);
        run = space.peek(use, least, most);
        fresh = run.empty() ? 0 : residence_.missing(bytes_of(run));
        if (run.empty() ||
            (fresh != 0 && (residence_.bytes() + fresh > limit ||
                            !residence_.claim(bytes_of(run), space.addresses().end)))) {
            return {};
        }
        space.take(use, run);
        marks_.set_start(run.start);
    }
    const Range bytes = bytes_of(run);
    if ((flags & (abi::kNeedsNoZeros | abi::kHasReferences)) == abi::kNeedsNoZeros) {
        fill({bytes.start, run.start + clr::layout::kItems}, 0);
        fill({bytes.end - kRunEnd, bytes.end}, 0);
    } else {
        zero(bytes, fresh > bytes.size() / 2);
    }
    return run;
}

void SweepHeap::take_back(abi::AllocationContext& context) {
    context.bytes -= context.limit - context.next;
    context.next = 0;
    context.limit = 0;
}

uint64_t SweepHeap::marked_bytes() const {
    return spaces_[Small].marked_bytes() + spaces_[Large].marked_bytes() +
           spaces_[Pinned].marked_bytes();
}

// The fixed costs of a young collection grow with the heap.
uint64_t SweepHeap::budget() const {
    return young_budget_ != 0 ? young_budget_ : std::max(kLeastYoungBudget, marked_bytes() / 16);
}

Sizes SweepHeap::sizes() {
    const Lock lock(mutex_);
    Sizes sizes;
    for (const Kind kind : {Small, Large, Pinned}) {
        const Space& space = spaces_[kind];
        const size_t generation = kOldest + size_t{kind};
        sizes.used[generation] = space.marked_bytes();
        sizes.used[kind == Small ? 0 : generation] += space.taken_bytes();
        const Range extent = bytes_of(space.extent());
        sizes.free[generation] = elapsed(
            space.marked_bytes() + space.taken_bytes() + residence_.missing(extent), extent.size());
    }
    return sizes;
}

void SweepHeap::for_each_object(ObjectVisitor visit, void* context) {
    for (const Space& space : spaces_) {
        const Address end = space.extent().end;
        for (Address object = marks_.next_start(space.extent()); object < end;) {
            if (!visit(object, context)) {
                return;
            }
            const Address next = object + size_of(object);
            object =
                marks_.is_covered(object) || at(next) == 0 ? marks_.next_start({next, end}) : next;
        }
    }
}

Address SweepHeap::object_around(Address address) {
    const auto* space = std::ranges::find_if(
        spaces_, [&](const Space& each) { return each.extent().contains(address); });
    Address object =
        space == spaces_.end()
            ? 0
            : marks_.last_start({space->extent().start, round_down(address, kWord) + kWord});
    const bool is_alone = object != 0 && marks_.is_covered(object);
    while (object != 0 && at(object) != 0) {
        const Address next = object + size_of(object);
        if (address < next) {
            return object;
        }
        object = is_alone ? 0 : next;
    }
    return 0;
}

void SweepHeap::scan_cards(const Space& space) {
    const Range extent = space.extent().outer(kCard * kWord);
    const Address table = tables_.cards - (addresses().start >> abi::kCardShift);
    Address object = 0;
    for (Address eight = extent.start; eight < extent.end; eight += kCard * kWord) {
        Address& cards = at(table + (eight >> abi::kCardShift));
        if (cards == 0) {
            continue;
        }
        for (Address card = eight, dirty = std::exchange(cards, 0);
             scope_ == Scope::Young && dirty != 0; card += kCard, dirty >>= 8U) {
            if ((dirty & 0xFFU) != 0) {
                marker_.add_referenced_from({card, card + kCard}, extent.start, object);
            }
        }
    }
}

void SweepHeap::begin(Scope scope) {
    scope_ = scope;
    for (const Space& space : spaces_) {
        scan_cards(space);
        if (scope != Scope::Young) {
            marks_.clear(space.extent().outer(kHugePage));
        }
    }
}

Address SweepHeap::survivor(Address object) const {
    return !holds(object) || marks_.is_covered(object) ? object : 0;
}

void SweepHeap::give_back(uint64_t allowance) {
    for (const Space& space : spaces_) {
        space.for_each_hole([&](Range hole) { residence_.release(bytes_of(hole), allowance); });
    }
}

uint64_t SweepHeap::finish() {
    const Lock lock(mutex_);
    const uint64_t old_bytes = scope_ == Scope::Young ? marked_bytes() : 0;
    for (Space& space : spaces_) {
        space.sweep(marks_, scope_ != Scope::Young);
        space.tolerate_waste(scope_ == Scope::Thorough ? 0 : space.marked_bytes() / 4 + kMiB);
    }
    if (scope_ != Scope::Young) {
        const uint64_t growth = std::max(marked_bytes() / 3, kLeastYoungBudget / 2);
        full_at_ = marked_bytes() + growth;
        give_back(scope_ == Scope::Thorough ? 0 : growth + budget());
    }
    return marked_bytes() - old_bytes;
}

} // namespace clrscope::gc
