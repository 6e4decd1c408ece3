#include "inspect/dump/inspector.h"

namespace clrscope::inspect {

const ManagedThread* Known::managed_thread(uint32_t os_id) const {
    const auto found = std::ranges::find(layout.threads, os_id, &ManagedThread::os_id);
    return found == layout.threads.end() ? nullptr : &*found;
}

Object Inspector::static_field(const bcl::Static& where, uint32_t os_id) {
    if (slots_.empty()) {
        for (const StaticSlot& slot : known.statics) {
            slots_.insert({{slot.name, slot.thread}, slot.address});
        }
    }
    auto found = slots_.find({field_path(where.type, where.field), os_id});
    if (found == slots_.end() && !where.new_field.empty()) {
        found = slots_.find({field_path(where.type, where.new_field), os_id});
    }
    return found == slots_.end() ? Object() : objects.in(found->second);
}

std::string Inspector::name_of(Address object) {
    if (names_.empty()) {
        for (const StaticSlot& slot : known.statics) {
            if (!slot.is_storage && slot.thread == 0) {
                names_.emplace(dac.word_at(slot.address), slot.name);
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

// A sync block then starts with a handle of the lock.
const std::map<Address, Address>& Inspector::monitors_by_lock() {
    if (!monitors_) {
        auto& all = monitors_.emplace();
        dac.for_each_sync_block([&](const abi::SyncBlockData& block) {
            const Object lock = objects.in(dac.word_at(block.block));
            if (lock.is(bcl::kLockType)) {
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
