#include "heap/totals.h"

#include "os/parallel.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::heap {
namespace {

// Those that are not counted come last.
std::vector<Amount> amounts_by_type(const Heap& heap, const ObjectSet* reachable) {
    const size_t uncounted = heap.types.size();
    std::vector lanes(os::lane_count(), std::vector<Amount>(uncounted + 1));
    os::in_parallel(heap.stretches.size(), [&](size_t stretch, size_t lane) {
        Amount* amounts = lanes[lane].data();
        for (auto [object, end] = heap.objects_of(stretch); object < end; ++object) {
            const bool counts =
                reachable == nullptr || heap.is_filler(object) || reachable->has(object);
            amounts[counts ? heap.type_id(object) : uncounted].add({1, heap.size(object)});
        }
    });
    for (size_t lane = 1; lane < lanes.size(); ++lane) {
        for (size_t type = 0; type <= uncounted; ++type) {
            lanes[0][type].add(lanes[lane][type]);
        }
    }
    for (size_t type = 0; type < heap.unlisted.size(); ++type) {
        lanes[0][type].add(heap.unlisted[type]);
    }
    return std::move(lanes[0]);
}

} // namespace

Totals total_by_type(Analysis& analysis, bool only_reachable, bool with_retained) {
    const Heap& heap = analysis.heap();
    const auto amounts = amounts_by_type(heap, only_reachable ? &analysis.reachable() : nullptr);
    Totals totals{only_reachable,
                  with_retained,
                  !heap.is_only_graph(),
                  {},
                  amounts.back(),
                  amounts[kFreeType].bytes,
                  amounts[kUnreadType].bytes,
                  {}};
    absl::flat_hash_map<std::string_view, uint32_t> rows;
    std::vector<uint32_t> row_of_type(heap.types.size());
    for (TypeId id = kFirstRealType; id < heap.types.size(); ++id) {
        const Type& type = heap.types[id];
        const uint32_t row =
            rows.try_emplace(type.name, static_cast<uint32_t>(rows.size())).first->second;
        totals.types.resize(rows.size());
        totals.types[row].name = type.name;
        totals.types[row].spellings = type.spellings;
        totals.types[row].method_tables.push_back(type.method_table);
        totals.types[row].is_collectible |= type.is_collectible;
        totals.types[row].amount.add(amounts[id]);
        totals.counted.add(amounts[id]);
        row_of_type[id] = row;
    }
    if (with_retained) {
        const auto retained = retained_by_group(heap, analysis.dominators(), row_of_type);
        for (size_t row = 0; row < totals.types.size(); ++row) {
            totals.types[row].retained = retained[row];
        }
    }
    std::erase_if(totals.types, [](const TypeTotal& row) { return row.amount.count == 0; });
    std::ranges::sort(totals.types, [](const TypeTotal& one, const TypeTotal& other) {
        return std::tie(other.retained, other.amount.bytes, one.name) <
               std::tie(one.retained, one.amount.bytes, other.name);
    });
    return totals;
}

void Occupancy::add(const Occupancy& other) {
    regions += other.regions;
    size += other.size;
    committed += other.committed;
    alive.add(other.alive);
    dead.add(other.dead);
    free_bytes += other.free_bytes;
    largest_free = std::max(largest_free, other.largest_free);
    unread_bytes += other.unread_bytes;
    pinned += other.pinned;
}

std::vector<Occupancy> occupancy_by_region(Analysis& analysis) {
    const Heap& heap = analysis.heap();
    const ObjectSet& reachable = analysis.reachable();
    ObjectSet pinned(heap.count());
    for (const Root& root : heap.roots) {
        if (root.is_pinned) {
            pinned.add(root.object);
        }
    }
    std::vector<Occupancy> result(heap.regions.size());
    for (size_t index = 0; index < result.size(); ++index) {
        const Region& region = heap.regions[index];
        result[index].regions = 1;
        result[index].size = region.end - region.start;
        result[index].committed = region.committed - region.start;
    }
    for (size_t stretch = 0; stretch < heap.stretches.size(); ++stretch) {
        Occupancy& own = result[heap.stretches[stretch].region];
        for (auto [object, end] = heap.objects_of(stretch); object < end; ++object) {
            const uint64_t bytes = heap.extent(object);
            if (heap.type_id(object) == kFreeType) {
                own.free_bytes += bytes;
                own.largest_free = std::max(own.largest_free, bytes);
            } else if (heap.type_id(object) == kUnreadType) {
                own.unread_bytes += bytes;
            } else {
                (reachable.has(object) ? own.alive : own.dead).add({1, bytes});
                own.pinned += pinned.has(object) ? 1 : 0;
            }
        }
    }
    return result;
}

std::array<Occupancy, kGenerations> by_generation(const Heap& heap,
                                                  const std::vector<Occupancy>& regions) {
    std::array<Occupancy, kGenerations> result;
    for (size_t index = 0; index < regions.size(); ++index) {
        result[static_cast<size_t>(heap.regions[index].generation)].add(regions[index]);
    }
    return result;
}

StringTotals find_duplicates(Analysis& analysis) {
    const Heap& heap = analysis.heap();
    const ObjectSet& reachable = analysis.reachable();
    StringTotals totals;
    for (ObjectId object = 0; object < heap.count(); ++object) {
        if (heap.type(object).shape == Shape::String && reachable.has(object)) {
            totals.alive.add({1, heap.size(object)});
        }
    }
    for (size_t at = 0; at < heap.twins.size();) {
        const ObjectId first = heap.twins[at].first;
        std::vector<ObjectId> alive(reachable.has(first) ? 1 : 0, first);
        for (; at < heap.twins.size() && heap.twins[at].first == first; ++at) {
            if (reachable.has(heap.twins[at].string)) {
                alive.push_back(heap.twins[at].string);
            }
        }
        if (const uint64_t count = alive.size(); count > 1) {
            // The first and the last are more often the original than one of the copies.
            totals.groups.push_back({alive[count / 2], count, (count - 1) * heap.size(first)});
            totals.wasted.add({count - 1, totals.groups.back().wasted});
        }
    }
    std::ranges::stable_sort(totals.groups, std::greater(), &Duplicates::wasted);
    return totals;
}

std::vector<Damage> find_corruption(Analysis& analysis) {
    std::vector<Damage> result;
    for (const Damage& damage : analysis.heap().damage) {
        if (damage.kind == DamageKind::Reference ? analysis.reachable().has(damage.object)
                                                 : damage.kind != DamageKind::Missing) {
            result.push_back(damage);
        }
    }
    return result;
}

} // namespace clrscope::heap
