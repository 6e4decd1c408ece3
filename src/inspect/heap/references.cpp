#include "heap/reachable.h"
#include "inspect/heap/walk.h"
#include "os/parallel.h"
#include "support/error.h"
#include "support/progress_line.h"
#include "support/text.h"

#include <bit>

namespace clrscope::inspect {
namespace {

using heap::Heap;
using heap::kNoObject;
using heap::kWord;
using heap::ObjectId;

// From an address to its object in one step: a bit for each word at which one starts.
class ObjectIndex {
public:
    ObjectIndex(const Walk& walk, const Heap& heap) {
        size_t total = 1;
        for (const Walk::Piece& piece : walk.pieces) {
            spans_.push_back({piece.start, piece.end - piece.start, total});
            total += (piece.end - piece.start) / kWord / kBits + 1;
        }
        cells_ = os::Column<Cell>(total);
        os::in_parallel(spans_.size(), [&](size_t stretch, size_t) {
            const auto [first, end] = heap.objects_of(stretch);
            for (ObjectId object = first; object < end; ++object) {
                const uint32_t word = heap.positions[object] - heap.positions[first];
                Cell& cell = cells_[spans_[stretch].first_cell + word / kBits];
                cell.first = cell.starts == 0 ? object : cell.first;
                cell.starts |= 1U << (word % kBits);
            }
        });
    }

    static constexpr size_t kMostAtOnce = 256;

    // They may be fillers. Each can miss the cache, so all are fetched before the first is used.
    // `hint` is the stretch of the last one, which is tried first.
    void find(std::span<const Address> addresses, size_t& hint,
              std::array<ObjectId, kMostAtOnce>& objects) const {
        std::array<uint64_t, kMostAtOnce> words; // NOLINT(cppcoreguidelines-pro-type-member-init)
        for (size_t index = 0; index < addresses.size(); ++index) {
            words[index] = addresses[index] != 0 ? word_of(addresses[index], hint) : kNoWord;
            __builtin_prefetch(&cells_[words[index] / kBits]);
        }
        for (size_t index = 0; index < addresses.size(); ++index) {
            const Cell cell = cells_[words[index] / kBits];
            const uint32_t bit = 1U << (words[index] % kBits);
            objects[index] =
                (cell.starts & bit) == 0
                    ? kNoObject
                    : cell.first + static_cast<uint32_t>(std::popcount(cell.starts & (bit - 1)));
        }
    }

private:
    static constexpr uint32_t kBits = 32;
    // The first cell is empty.
    static constexpr uint64_t kNoWord = 0;

    struct Span {
        Address start;
        uint64_t size;
        size_t first_cell;
    };

    struct Cell {
        uint32_t starts;
        ObjectId first;
    };

    // The number of its bit among all cells.
    uint64_t word_of(Address address, size_t& hint) const {
        if (address - spans_[hint].start >= spans_[hint].size) {
            hint = 0;
            for (size_t count = spans_.size(); count > 1; count -= count / 2) {
                hint += spans_[hint + count / 2].start <= address ? count / 2 : 0;
            }
        }
        const uint64_t offset = address - spans_[hint].start;
        return offset < spans_[hint].size && offset % kWord == 0
                   ? spans_[hint].first_cell * kBits + offset / kWord
                   : kNoWord;
    }

    std::vector<Span> spans_;
    os::Column<Cell> cells_;
};

class Linker {
public:
    Linker(Walk& walk, const std::vector<ObjectId>& loaders, Heap& heap)
        : walk_(&walk), loaders_(&loaders), heap_(&heap), index_(walk, heap),
          fillers_(heap.count()),
          has_loaders_(std::ranges::any_of(heap.types, &heap::Type::is_collectible)) {
        for (const heap::Handle& handle : heap.handles) {
            if (handle.object != kNoObject && handle.dependent != kNoObject) {
                dependents_.emplace_back(handle.object, handle.dependent);
            }
        }
        std::ranges::sort(dependents_);
        for (ObjectId object = 0; object < heap.count(); ++object) {
            if (heap.is_filler(object)) {
                fillers_.add(object);
            }
        }
    }

    uint64_t count_edges(size_t stretch) const {
        const Walk::Piece& piece = walk_->pieces[stretch];
        const auto [first, end] = heap_->objects_of(stretch);
        uint64_t count = piece.to.references - piece.from.references +
                         static_cast<uint64_t>(first_dependent(end) - first_dependent(first));
        for (ObjectId object = first; has_loaders_ && object < end; ++object) {
            count += heap_->type(object).is_collectible ? 1 : 0;
        }
        return count;
    }

    // Returns the references that lead to no object.
    std::vector<heap::Damage> link(size_t stretch, heap::EdgeId edge) const {
        const Walk::Piece& piece = walk_->pieces[stretch];
        os::Column<Address>& references = walk_->lanes[piece.lane].references;
        const auto addresses = references.part(piece.from.references, piece.to.references);
        std::array<ObjectId, ObjectIndex::kMostAtOnce> found{};
        size_t next = 0;
        std::vector<heap::Damage> damage;
        size_t hint = stretch;
        auto [object, end] = heap_->objects_of(stretch);
        for (auto dependent = first_dependent(object); object < end; ++object) {
            heap_->first_edges[object] = edge;
            for (uint64_t left = heap_->slot_count(object); left > 0; --left, ++edge, ++next) {
                if (next % found.size() == 0) {
                    index_.find(
                        addresses.subspan(next, std::min(found.size(), addresses.size() - next)),
                        hint, found);
                }
                const Address address = addresses[next];
                ObjectId target = found[next % found.size()];
                if (address != 0 && (target == kNoObject || fillers_.has(target))) [[unlikely]] {
                    target = kNoObject;
                    note_damage({heap::DamageKind::Reference, object, edge, address}, damage);
                }
                heap_->targets[edge] = target;
            }
            if (heap_->type(object).is_collectible) {
                heap_->targets[edge++] = (*loaders_)[heap_->type_id(object)];
            }
            for (; dependent != dependents_.end() && dependent->first == object; ++dependent) {
                heap_->targets[edge++] = dependent->second;
            }
        }
        references.release(piece.from.references, piece.to.references);
        return damage;
    }

private:
    using Dependents = std::vector<std::pair<ObjectId, ObjectId>>;

    Dependents::const_iterator first_dependent(ObjectId object) const {
        return std::ranges::lower_bound(dependents_, std::pair(object, ObjectId{0}));
    }

    // Once for each object. What could not be read may well hold the target.
    void note_damage(const heap::Damage& found, std::vector<heap::Damage>& damage) const {
        const ObjectId around = heap_->object_around(found.value);
        if ((damage.empty() || damage.back().object != found.object) &&
            (around == kNoObject || heap_->type_id(around) != heap::kUnreadType)) {
            damage.push_back(found);
        }
    }

    Walk* walk_;
    const std::vector<ObjectId>* loaders_;
    Heap* heap_;
    ObjectIndex index_;
    heap::ObjectSet fillers_;
    bool has_loaders_;
    Dependents dependents_;
};

} // namespace

void link_objects(Walk& walk, const std::vector<ObjectId>& loaders, Heap& heap) {
    ProgressLine progress("linking the objects", heap.count());
    const Linker linker(walk, loaders, heap);
    std::vector<uint64_t> first_edges{0};
    for (size_t stretch = 0; stretch < walk.pieces.size(); ++stretch) {
        first_edges.push_back(first_edges.back() + linker.count_edges(stretch));
    }
    if (first_edges.back() > heap::kMostEdges) {
        fail("the heap has room for {} references, and clrscope holds at most {}. `heap stats` "
             "works without them.",
             format_count(first_edges.back()), format_count(heap::kMostEdges));
    }
    heap.first_edges = os::Column<heap::EdgeId>(size_t{heap.count()} + 1);
    heap.first_edges[heap.count()] = static_cast<heap::EdgeId>(first_edges.back());
    heap.targets = os::Column<ObjectId>(first_edges.back());
    std::vector<std::vector<heap::Damage>> damage(walk.pieces.size());
    os::in_parallel(walk.pieces.size(), [&](size_t stretch, size_t) {
        damage[stretch] = linker.link(stretch, static_cast<heap::EdgeId>(first_edges[stretch]));
        progress.add(walk.pieces[stretch].to.objects - walk.pieces[stretch].from.objects);
    });
    for (const auto& some : damage) {
        heap.damage.insert(heap.damage.end(), some.begin(), some.end());
    }
    std::ranges::stable_sort(heap.damage, {}, &heap::Damage::object);
    for (Walk::Lane& lane : walk.lanes) {
        lane.references = {};
    }
}

} // namespace clrscope::inspect
