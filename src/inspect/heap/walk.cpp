#include "inspect/heap/walk.h"

#include "base/processor.h"
#include "clr/managed_layout.h"
#include "inspect/heap/window.h"
#include "os/parallel.h"
#include "runtime/type_table.h"
#include "support/progress_line.h"

#include <xxhash.h>

namespace clrscope::inspect {
namespace {

using heap::DamageKind;
using heap::kWord;

constexpr size_t kHeaderSize = 16; // the method table, and the length if there is one
constexpr uint64_t kSmallestBlankArray = 65'536;
constexpr uint64_t kBytesPerReport = uint64_t{16} << 20U;
// After damage, this many objects in a row show where the heap goes on.
constexpr int kObjectsToTrust = 3;

struct Found {
    TypeTable::Entry entry;
    uint64_t length = 0;
    uint64_t size = 0;

    uint64_t extent() const { return (size + kWord - 1) / kWord * kWord; }
};

struct Job {
    Memory* memory;
    const HeapLayout* layout;
    TypeTable* types;
    ProgressLine* progress;
    Depth depth;
    bool at_safe_point;
    std::vector<Range> uncleared;
};

// One thread's walk through one region after another.
class Walker {
public:
    Walker(const Job& job, Walk::Lane& lane, size_t number)
        : job_(job), lane_(&lane), number_(number), window_(*job.memory) {}

    std::vector<Walk::Piece> walk(uint32_t index) {
        const heap::Region& region = job_.layout->regions[index];
        const auto& gaps = job_.layout->allocation_gaps;
        auto gap = std::ranges::lower_bound(gaps, region.start, {}, &Range::start);
        window_.set_end(region.end);
        pieces_.clear();
        begin_piece(region.start, index);
        for (Address at = region.start; at < region.end; ++gap) {
            while (gap != gaps.end() && (gap->start < at || gap->start % kWord != 0)) {
                ++gap;
            }
            const bool has_gap = gap != gaps.end() && gap->start < region.end;
            limit_ = has_gap ? gap->start : region.end;
            walk_to_limit(at);
            if (!has_gap) {
                break;
            }
            at = std::min(gap->end / kWord * kWord, region.end);
            add_filler(heap::kFreeType, limit_, at);
        }
        if (job_.depth != Depth::Totals) {
            end_piece(region.end);
        }
        return std::move(pieces_);
    }

private:
    struct Cached {
        Address table = 0;
        TypeTable::Entry entry;
        uint32_t base_size = 0;
        uint32_t item_size = 0;
    };

    void walk_to_limit(Address at) {
        while (at < limit_) {
            const Address start = at;
            for (const Address stop = std::min(limit_, at + kBytesPerReport); at < stop;) {
                const Found found = object_at(at);
                if (found.entry.type == nullptr) [[unlikely]] {
                    at = pass_damage(at);
                    continue;
                }
                if (job_.depth == Depth::Totals) {
                    count(found);
                } else {
                    add_object(at, heap::make_tag(found.entry.id, found.extent() - found.size),
                               found.extent());
                }
                if (job_.depth >= Depth::Graph) {
                    read_inside(at, found);
                }
                at += found.extent();
            }
            job_.progress->add(at - start);
        }
    }

    const Cached& look_up(Address table) {
        Cached& cached = cache_[(table / kWord ^ table >> 15U) % cache_.size()];
        if (cached.table != table) [[unlikely]] {
            const TypeTable::Entry entry = job_.types->find(table);
            lane_->totals.resize(std::max<size_t>(lane_->totals.size(), entry.id + size_t{1}));
            cached = entry.type == nullptr
                         ? Cached{table, entry, 0, 0}
                         : Cached{table, entry, entry.type->base_size, entry.type->item_size};
        }
        return cached;
    }

    // Without a type if none starts there that ends in time.
    Found object_at(Address at) {
        const uint8_t* header = window_.at(at, kHeaderSize);
        if (header == nullptr) [[unlikely]] {
            return {};
        }
        const Cached& type = look_up(Window::load<Address>(header) & ~clr::layout::kMarkBits);
        const uint64_t length = Window::load<uint32_t>(header + clr::layout::kLength);
        const Found found{type.entry, length, type.base_size + length * type.item_size};
        return found.extent() <= std::min(limit_ - at, heap::kLongestStretch) ? found : Found();
    }

    void count(const Found& found) {
        const bool is_free = found.entry.id == heap::kFreeType;
        lane_->totals[found.entry.id].add(
            {1, is_free ? found.extent() : std::max(found.size, heap::kSmallestObject)});
    }

    void add_object(Address at, uint32_t tag, uint64_t extent) {
        if (at + extent - pieces_.back().start > heap::kLongestStretch) [[unlikely]] {
            end_piece(at);
            begin_piece(at, pieces_.back().region);
        }
        lane_->tags.push(tag);
        lane_->words.push(static_cast<uint32_t>(extent / kWord));
    }

    void add_filler(heap::TypeId type, Address start, Address end) {
        const bool stands_alone = job_.depth == Depth::Totals && start < end;
        if (stands_alone) {
            begin_piece(start, pieces_.back().region);
        }
        for (Address at = start; at < end; at += heap::kLongestStretch) {
            add_object(at, heap::make_tag(type, 0), std::min(end - at, heap::kLongestStretch));
        }
        if (stands_alone) {
            end_piece(end);
        }
    }

    uint32_t last_object() const {
        return static_cast<uint32_t>(lane_->tags.size() - 1 - pieces_.back().from.objects);
    }

    void read_inside(Address at, const Found& found) {
        const heap::Type& type = *found.entry.type;
        if (type.item_size == 0) {
            add_references(at, type);
        } else if (!type.slots.empty()) {
            at += type.items_offset();
            for (uint64_t item = 0; item < found.length; ++item, at += type.item_size) {
                add_references(at, type);
            }
        } else if (job_.depth == Depth::Contents && type.shape == heap::Shape::String) {
            hash_string(at + clr::layout::kCharacters, found.length * sizeof(char16_t));
        } else if (job_.depth == Depth::Contents && type.shape == heap::Shape::Array &&
                   found.size >= kSmallestBlankArray) {
            count_zeros(at + type.items_offset(), found.length * type.item_size);
        }
    }

    void add_references(Address at, const heap::Type& type) {
        for (const uint32_t offset : type.slots) {
            const uint8_t* slot = at + offset >= hole_end_ || at + offset < hole_start_
                                      ? window_.at(at + offset, kWord)
                                      : nullptr;
            lane_->references.push(slot != nullptr ? Window::load<Address>(slot)
                                                   : miss_reference(at + offset));
        }
    }

    [[gnu::noinline]] Address miss_reference(Address slot) {
        auto& damage = pieces_.back().damage;
        if (damage.empty() || damage.back().object != last_object()) {
            damage.push_back({DamageKind::Missing, last_object(), 0, 0});
        }
        hole_start_ = slot;
        hole_end_ = (slot / kSmallestPage + 1) * kSmallestPage;
        return 0;
    }

    void hash_string(Address at, uint64_t size) {
        XXH128_hash_t hash{size, 0};
        for (const Address end = at + size; at < end; at += Window::kSize) {
            const size_t part = std::min(end - at, Window::kSize);
            const uint8_t* bytes = window_.at(at, part);
            if (bytes == nullptr) {
                return;
            }
            hash = XXH3_128bits_withSeed(bytes, part, hash.low64);
        }
        lane_->strings.push({hash.low64, static_cast<uint32_t>(hash.high64), last_object()});
    }

    // In whole blocks, since small numbers are mostly zeros too. It stops once half is in use.
    void count_zeros(Address at, uint64_t size) {
        constexpr size_t kBlock = 256;
        static constexpr std::array<uint8_t, kBlock> kZeros{};
        uint64_t used = 0;
        for (const Address end = at + size; at + kBlock <= end && used < size / 2; at += kBlock) {
            const uint8_t* bytes = window_.at(at, kBlock);
            if (bytes == nullptr) {
                return;
            }
            used += std::memcmp(bytes, kZeros.data(), kBlock) != 0 ? kBlock : 0;
        }
        if (used < size / 2) {
            pieces_.back().blank_arrays.push_back({last_object(), size / kBlock * kBlock - used});
        }
    }

    bool goes_on_at(Address at) {
        for (int count = 0; count < kObjectsToTrust && at < limit_; ++count) {
            const Found found = object_at(at);
            if (found.entry.type == nullptr) {
                return false;
            }
            at += found.extent();
        }
        return true;
    }

    // Most words in an object are small numbers or references, which need no look at the memory.
    bool may_be_method_table(uint64_t word) const {
        constexpr uint64_t kLowest = 65'536;
        constexpr uint64_t kHighest = uint64_t{1} << kAddressBits;
        const auto& regions = job_.layout->regions;
        if (word < kLowest || word >= kHighest) {
            return false;
        }
        const auto after = std::ranges::upper_bound(regions, word, {}, &heap::Region::start);
        return after == regions.begin() || word >= after[-1].end;
    }

    // Returns where objects go on.
    [[gnu::noinline]] Address pass_damage(Address start) {
        const auto first = window_.word(start);
        for (const Range& room : job_.uncleared) {
            if (first && room.start <= start && start < room.end && room.end <= limit_) {
                add_filler(heap::kFreeType, start, room.end);
                return room.end;
            }
        }
        bool is_missing = !first;
        Address at = start + kWord;
        while (at < limit_) {
            const auto word = window_.word(at);
            if (word && may_be_method_table(*word) && goes_on_at(at)) {
                break;
            }
            is_missing = is_missing || (!word && at == start + kWord);
            at = word ? at + kWord : std::min((at / kSmallestPage + 1) * kSmallestPage, limit_);
        }
        const Address table = first.value_or(0) & ~clr::layout::kMarkBits;
        if (!is_missing && table == 0 && !job_.at_safe_point && is_being_made(start, at)) {
            add_filler(heap::kFreeType, start, at);
            return at;
        }
        add_filler(heap::kUnreadType, start, std::min(at, start + heap::kLongestStretch));
        const bool has_type = look_up(table).entry.type != nullptr;
        const uint64_t length = window_.word(start + clr::layout::kLength).value_or(0) & UINT32_MAX;
        // A core that lacks the heap lacks most method tables too.
        is_missing = is_missing || (!has_type && job_.memory->get<uint8_t>(table) == std::nullopt &&
                                    lacks_pages_near(start));
        pieces_.back().damage.push_back(
            {is_missing ? DamageKind::Missing
                        : (has_type ? DamageKind::Size : DamageKind::MethodTable),
             last_object(), 0, has_type ? length : first.value_or(0)});
        add_filler(heap::kUnreadType, start + heap::kLongestStretch, at);
        return at;
    }

    // Nothing is written yet but perhaps its length, and it is the last before free room. The word
    // before `end` belongs to the next object.
    bool is_being_made(Address start, Address end) {
        for (Address at = start + kHeaderSize; at < end - kWord; at += kWord) {
            if (window_.word(at) != 0) {
                return false;
            }
        }
        return end == limit_ || end - start >= kSmallestBlankArray;
    }

    bool lacks_pages_near(Address at) const {
        constexpr Address kNear = 16 * kSmallestPage;
        for (Address page = at + kSmallestPage; page < std::min(limit_, at + kNear);
             page += kSmallestPage) {
            if (!job_.memory->get<uint8_t>(page)) {
                return true;
            }
        }
        return false;
    }

    Walk::Mark mark() const {
        return {lane_->tags.size(), lane_->references.size(), lane_->strings.size()};
    }

    void begin_piece(Address start, uint32_t region) {
        pieces_.push_back({start, start, region, number_, mark(), {}, {}, {}});
    }

    void end_piece(Address end) {
        pieces_.back().end = end;
        pieces_.back().to = mark();
    }

    Job job_;
    Walk::Lane* lane_;
    size_t number_;
    Window window_;
    Address limit_ = 0; // of the objects that follow each other here
    Address hole_start_ = 0;
    Address hole_end_ = 0;
    std::vector<Walk::Piece> pieces_;
    std::array<Cached, 4096> cache_{};
};

} // namespace

Walk walk_heap(const Image& image, const HeapLayout& layout, Depth depth) {
    const auto size_of = [&](uint32_t index) {
        return layout.regions[index].end - layout.regions[index].start;
    };
    std::vector<uint32_t> order;
    uint64_t total = 0;
    for (uint32_t index = 0; index < layout.regions.size(); ++index) {
        order.push_back(index);
        total += size_of(index);
    }
    // The largest first, so that no thread is left alone with one at the end.
    std::ranges::stable_sort(order, std::greater(), size_of);

    ProgressLine progress("reading the heap", total);
    TypeTable types(*image.memory, layout.free_table, layout.string_table);
    const Job job{image.memory.get(),
                  &layout,
                  &types,
                  &progress,
                  depth,
                  image.is_at_safe_point(),
                  find_uncleared_room(image, layout)};
    Walk walk{std::vector<Walk::Lane>(os::lane_count()), {}, {}};
    std::vector<std::unique_ptr<Walker>> walkers(os::lane_count());
    std::vector<std::vector<Walk::Piece>> pieces(order.size());
    os::in_parallel(order.size(), [&](size_t index, size_t lane) {
        if (!walkers[lane]) {
            walkers[lane] = std::make_unique<Walker>(job, walk.lanes[lane], lane);
        }
        pieces[order[index]] = walkers[lane]->walk(order[index]);
    });
    for (std::vector<Walk::Piece>& some : pieces) {
        std::ranges::copy_if(some, std::back_inserter(walk.pieces),
                             [](const Walk::Piece& piece) { return piece.start < piece.end; });
    }
    walk.types = types.take();
    return walk;
}

} // namespace clrscope::inspect
