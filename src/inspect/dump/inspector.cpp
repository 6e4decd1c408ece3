#include "inspect/dump/inspector.h"

namespace clrscope::inspect {

const ManagedThread* Known::managed_thread(uint32_t os_id) const {
    const auto found = std::ranges::find(layout.threads, os_id, &ManagedThread::os_id);
    return found == layout.threads.end() ? nullptr : &*found;
}

Object Inspector::static_field(std::string_view name, uint32_t os_id) {
    if (slots_.empty()) {
        for (const StaticSlot& slot : known.statics) {
            slots_.insert({{slot.name, slot.thread}, slot.address});
        }
    }
    const auto found = slots_.find({name, os_id});
    return found == slots_.end() ? Object() : objects.in(found->second);
}

std::string Inspector::name_of(Address object) {
    if (names_.empty()) {
        for (const StaticSlot& slot : known.statics) {
            if (!slot.is_storage && slot.thread == 0) {
                names_.emplace(dac.memory().get<Address>(slot.address).value_or(0), slot.name);
            }
        }
    }
    const auto found = names_.find(object);
    return found == names_.end() ? "" : std::string(found->second);
}

void Inspector::for_each(const std::function<bool(const Object::Class&)>& wanted,
                         const std::function<void(const Object&)>& visit) {
    if (!known.heap) {
        return;
    }
    const heap::Heap& heap = *known.heap;
    std::vector<bool> types(heap.types.size());
    for (heap::TypeId id = heap::kFirstRealType; id < types.size(); ++id) {
        const Object::Class* type = objects.class_of(heap.types[id].method_table);
        types[id] = type != nullptr && wanted(*type);
    }
    for (heap::ObjectId id = 0; id < heap.count(); ++id) {
        if (const Object object =
                types[heap.type_id(id)] ? objects.at(heap.address(id)) : Object()) {
            visit(object);
        }
    }
}

bool Inspector::is_reachable(const Object& object) const {
    if (!known.heap || !known.reachable) {
        return true;
    }
    const heap::ObjectId id = known.heap->object_at(object.address());
    return id == heap::kNoObject || known.reachable->has(id);
}

void for_each_sync_block(Dac& dac,
                         const std::function<void(const clr::dac::SyncBlockData&)>& visit) {
    uint32_t count = 1;
    for (uint32_t number = 1; number <= count; ++number) {
        const auto block = dac.get<clr::dac::SyncBlockData>(clr::dac::kGetSyncBlockData, number);
        count = block ? block->block_count : count;
        if (block && block->is_free == 0) {
            visit(*block);
        }
    }
}

// A sync block then starts with a handle of the lock.
const std::map<Address, Address>& Inspector::monitors_by_lock() {
    if (!monitors_) {
        auto& all = monitors_.emplace();
        for_each_sync_block(dac, [&](const clr::dac::SyncBlockData& block) {
            const Object lock = objects.in(dac.memory().get<Address>(block.block).value_or(0));
            if (lock.is(kLockType)) {
                all.emplace(lock.address(), block.object);
            }
        });
    }
    return *monitors_;
}

std::vector<process::Tally> sorted_tallies(const std::map<std::string, uint64_t>& counts) {
    std::vector<process::Tally> tallies;
    tallies.reserve(counts.size());
    for (const auto& [name, count] : counts) {
        tallies.push_back({name, count});
    }
    std::ranges::stable_sort(tallies, std::greater(), &process::Tally::count);
    return tallies;
}

} // namespace clrscope::inspect
