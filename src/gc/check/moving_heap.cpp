#include "gc/check/moving_heap.h"

#include "base/clock.h"
#include "base/page_size.h"
#include "base/processor.h"
#include "gc/link.h"

namespace clrscope::gc {
namespace {

constexpr size_t kLogSize = 16 * kMiB;
constexpr uint8_t kPoison = 0xDB;

History::Kind kind_of(const MethodTable& type) {
    const bool is_string = type.base_size == clr::layout::kEmptyStringSize;
    return has_references(type)            ? History::Any
           : has_items(type) && !is_string ? History::Buffer
                                           : History::WithoutReferences;
}

// A write past a buffer may have gone on into the next cell, so each is checked before the next is
// trusted.
template <class Visit> std::optional<Message> first_damage_in(Range run, const Visit& visit) {
    for (Address object = run.start + kHeader;
         object - kHeader + Cell::kSmallest <= run.end && at(object) != 0;) {
        __builtin_prefetch(pointer_to(object + kKiB), 1);
        const Cell cell(object);
        const bool has_type = at(object) % kWord == 0 && at(object) >> kAddressBits == 0;
        const size_t exact_size = has_type ? exact_size_of(object) : 0;
        const size_t size = round_up(exact_size, kWord);
        if (!cell.is_sealed_for(size) || cell.start() + cell.size_with(size) > run.end) {
            return Message{.news = News::DamagedHeader, .object = {object, 0, at(object)}};
        }
        if (const Range damage = cell.damage(exact_size); !damage.empty()) {
            return Message{.news = News::Overrun,
                           .address = damage.start,
                           .value = damage.size(),
                           .object = {object, exact_size, at(object)}};
        }
        visit(object, exact_size);
        object += cell.size_with(size);
    }
    return std::nullopt;
}

} // namespace

MovingHeap::MovingHeap(const Runtime& runtime, Handles& handles, Range addresses, uint64_t interval)
    : Heap(addresses), runtime_(&runtime), interval_(interval), ring_(addresses),
      history_(kLogSize), tombstones_(runtime, handles) {}

// A collection costs in proportion to what is alive, so this makes each allocated byte cost the
// same.
uint64_t MovingHeap::budget() const {
    return interval_ != 0 ? interval_ : std::max<uint64_t>(64 * kKiB, kept_committed_ / 4);
}

Sizes MovingHeap::sizes() {
    Sizes sizes;
    sizes.used[0] = counts().allocated - allocated_before_;
    sizes.used[kOldest] = kept_bytes_;
    sizes.free[kOldest] = kept_committed_ - kept_bytes_;
    return sizes;
}

Range MovingHeap::take(size_t size, size_t unit) {
    constexpr size_t kAhead = 64 * kKiB;
    if (round_up(slab_.start, unit) + size > slab_.end) {
        // One is meant to hold the survivors and all up to the next collection.
        const size_t usual = kept_committed_ + std::min<uint64_t>(2 * budget(), 64 * kMiB);
        const bool is_huge = usual >= kHugePage;
        Range slab = ring_.open(std::max(size, usual), is_huge ? kHugePage : page_size());
        slab = slab.empty() ? ring_.open(size, page_size()) : slab;
        if (slab.empty()) {
            return {};
        }
        if (is_huge) {
            prefer_huge_pages(slab);
        }
        slab_ = slab;
        populated_ = is_huge ? slab.end : slab.start;
        push(slabs_, slab);
    }
    const Address start = round_up(slab_.start, unit);
    slab_.start = start + size;
    if (slab_.start > populated_) {
        const Address from = round_down(slab_.start, page_size());
        populated_ = std::min(from + kAhead, slab_.end);
        populate_pages({from, populated_});
    }
    return {start, slab_.start};
}

Range MovingHeap::take_run(size_t size, size_t unit, uint64_t limit) {
    const Range run = committed() + size <= limit ? take(round_up(size, unit), unit) : Range{};
    if (!run.empty()) {
        push(runs_, run);
        committed_ += run.size();
    }
    return run;
}

// `unit` is a page for what never moves, so that it shares no page with what does.
Address MovingHeap::take_cell(std::array<Address, 2>& buffer, size_t size, size_t unit,
                              uint64_t limit) {
    const size_t buffer_size = unit == page_size() ? 64 * kKiB : 8 * kKiB;
    const Lock lock(mutex_);
    auto& [next, end] = buffer;
    if (size > end - next && size > buffer_size / 4) {
        return take_run(size, unit, limit).start;
    }
    if (size > end - next) {
        const Range run = take_run(buffer_size, unit, limit);
        if (run.empty()) {
            return 0;
        }
        buffer = {run.start, run.end};
    }
    return std::exchange(next, next + size);
}

// The context's own room stays empty, so that every allocation comes here and gets its cell.
Address MovingHeap::allocate(abi::AllocationContext& context, size_t exact_size, uint32_t flags,
                             uint64_t limit) {
    const size_t size = round_up(exact_size, kWord);
    const size_t zone = (flags & abi::kHasReferences) != 0 ? 0 : Cell::zone_for(size);
    const bool never_moves = (flags & abi::kPinned) != 0;
    auto& [next, end] = context.own;
    const Address start = never_moves ? take_cell(pinned_buffer_, size + zone, page_size(), limit)
                          : size + zone <= end - next
                              ? std::exchange(next, next + size + zone)
                              : take_cell(context.own, size + zone, kWord, limit);
    if (start == 0) {
        return 0;
    }
    Cell(start + kHeader).set_up(exact_size, zone, never_moves);
    context.bytes += size;
    return start + kHeader;
}

template <class Visit> void MovingHeap::survey(const Visit& visit) {
    std::ranges::sort(runs_, {}, &Range::start);
    for (const Range run : runs_) {
        if (const auto damage = first_damage_in(run, visit)) {
            report_and_abort(*damage);
        }
    }
    for (const Range range : poisoned_) {
        if (const Range damage = difference_from(range, kPoison); !damage.empty()) {
            report_and_abort({.news = News::StaleWrite,
                              .address = damage.start,
                              .value = damage.size(),
                              .object = history_.find(damage.start)});
        }
    }
}

void MovingHeap::look_for_damage() {
    if (mutex_.try_lock()) {
        survey([](Address, size_t) {});
        mutex_.unlock();
    }
}

void MovingHeap::prepare() {
    const Lock lock(mutex_);
    objects_.clear();
    survey([&](Address object, size_t exact_size) {
        push(objects_, object);
        history_.add(object, exact_size - kHeader, at(object), kind_of(type_of(object)));
        Cell(object).set_settled(false);
    });
    history_.end_collection();
}

void MovingHeap::for_each_object(ObjectVisitor visit, void* context) {
    const Lock lock(mutex_);
    bool goes_on = true;
    survey([&](Address object, size_t) { goes_on = goes_on && visit(object, context); });
}

Address MovingHeap::object_around(Address address) {
    // For a walk after the collection.
    if (objects_.empty()) {
        survey([&](Address object, size_t) { push(objects_, object); });
    }
    const Address* after = std::ranges::upper_bound(objects_, address);
    return after != objects_.begin() && address - after[-1] < size_of(after[-1]) ? after[-1] : 0;
}

bool MovingHeap::is_sound(Address object) {
    return tombstones_.holds(object) || Heap::is_sound(object);
}

void MovingHeap::begin(Scope) {
    mutex_.lock();
    slab_ = {};
    slabs_.clear();
    runs_.clear();
    pinned_.clear();
    pinned_buffer_ = {};
    kept_bytes_ = 0;
    allocated_before_ = counts().allocated;
}

void MovingHeap::pin(Address object) {
    if (const Cell cell(object); holds(object) && !cell.is_settled()) {
        cell.set_settled(true);
        push(pinned_, object);
        push(unscanned_, object);
    }
}

Address MovingHeap::evacuate(Address object) {
    if (const Address known = survivor(object); known != 0 || object == 0) {
        return known;
    }
    const Cell cell(object);
    if (cell.never_moves()) {
        pin(object);
        return object;
    }
    const Range room = take(cell.size_with(size_of(object)), kWord);
    if (room.empty()) {
        die("it has no addresses left to move objects to. Raise DOTNET_GCRegionRange");
    }
    std::memcpy(pointer_to(room.start), pointer_to(cell.start()), room.size());
    if (!runs_.empty() && runs_[runs_.size() - 1].end == room.start) {
        runs_[runs_.size() - 1].end = room.end;
    } else {
        push(runs_, room);
    }
    const Address copy = room.start + kHeader;
    Cell(copy).set_settled(true);
    cell.set_moved(copy);
    push(unscanned_, copy);
    return copy;
}

void MovingHeap::trace() {
    while (!unscanned_.empty()) {
        const Address object = pop(unscanned_);
        const size_t size = size_of(object);
        kept_bytes_ += size;
        evacuate(runtime_->loader_of(object));
        for_each_reference(object, size, [&](Address& slot) {
            if (holds(slot)) {
                slot = evacuate(slot);
            }
        });
    }
}

Address MovingHeap::survivor(Address object) const {
    if (!holds(object)) {
        return object;
    }
    const Cell cell(object);
    return cell.has_moved() ? cell.new_address() : cell.is_settled() ? object : 0;
}

void MovingHeap::keep_pinned_pages(Vec<Range>& pages) {
    std::ranges::sort(pinned_);
    Vec<Range> cells;
    for (const Address object : pinned_) {
        const Cell cell(object);
        append_joined(cells, {cell.start(), cell.start() + cell.size_with(size_of(object))});
    }
    poisoned_.clear();
    for (size_t index = 0; index < cells.size(); ++index) {
        const Range own = cells[index].outer(page_size());
        const Address next = index + 1 < cells.size() ? cells[index + 1].start : own.end;
        if (pages.empty() || pages[pages.size() - 1].end <= own.start) {
            push(poisoned_, {own.start, cells[index].start});
        }
        push(poisoned_, {cells[index].end, std::min(next, own.end)});
        append_joined(pages, own);
        push(runs_, cells[index]);
    }
    for (const Range range : poisoned_) {
        fill(range, kPoison);
    }
}

uint64_t MovingHeap::finish() {
    kept_committed_ = 0;
    for (const Range run : runs_) {
        kept_committed_ += run.size();
    }
    Vec<Range> kept;
    keep_pinned_pages(kept);
    for (const Range pages : kept) {
        kept_committed_ += pages.size();
    }
    committed_ = kept_committed_;
    for (const Range slab : slabs_) {
        push(kept, slab);
    }
    std::ranges::sort(kept, {}, &Range::start);
    wire::gc::Counts& shared = counts();
    shared.unprotected_bytes =
        std::max<uint64_t>(shared.unprotected_bytes, ring_.close_all_but(kept));
    shared.laps = ring_.laps();
    objects_.clear();
    mutex_.unlock();
    return kept_bytes_;
}

// A write that runs off the end of a buffer goes through its red zone, and faults at the first
// closed page. A collection on another thread is waited for, but the fault may be in one.
std::optional<Message> MovingHeap::overrun_into(Address address) {
    for (const Nanos deadline = monotonic_now() + kSecond; !mutex_.try_lock();
         sleep_for(kMillisecond)) {
        if (monotonic_now() > deadline) {
            return std::nullopt;
        }
    }
    const Range open = ring_.open_before(round_down(address, page_size()));
    std::optional<Message> overrun;
    for (const Range run : runs_) {
        const auto damage =
            open.contains(run.start) ? first_damage_in(run, [](Address, size_t) {}) : std::nullopt;
        if (damage && damage->news == News::Overrun &&
            Cell(damage->object.address).is_breached(damage->object.size) &&
            (!overrun || damage->address < overrun->address)) {
            overrun = damage;
            overrun->value = address + 1 - damage->address;
            overrun->is_write = true;
        }
    }
    mutex_.unlock();
    return overrun;
}

bool MovingHeap::explain(wire::gc::Message& fault) {
    if (tombstones_.holds(fault.address)) {
        fault.news = News::DeadDelegate;
        fault.object = tombstones_.find(fault.address);
    } else if (holds(fault.address)) {
        fault.news = News::StalePointer;
        fault.object = history_.find(fault.address);
        fault = fault.is_write ? overrun_into(fault.address).value_or(fault) : fault;
    } else {
        return false;
    }
    return true;
}

} // namespace clrscope::gc
