#include "heap/heap_values.h"

#include "base/bytes.h"

namespace clrscope::heap {
namespace {

// Null if the sorted list has none with this key.
template <class Item> const Item* with_key(const std::vector<Item>& items, Address key, auto own) {
    const auto found = std::ranges::lower_bound(items, key, {}, own);
    return found != items.end() && std::invoke(own, *found) == key ? &*found : nullptr;
}

} // namespace

Address HeapValues::address_of(ObjectId object) const {
    return object == kNoObject ? 0 : heap_->address(object);
}

Place HeapValues::operator[](ObjectId object) {
    return Place::object(*this, address_of(object));
}

Place HeapValues::operator[](const StaticField& field) {
    const Type& box = boxes_.emplace_back(box_of(field.kind, field.enumeration));
    const Place place = Place::in_word(*this, box, field.bits);
    return field.is_struct ? place.content() : place;
}

ValueSource::Found HeapValues::object_at(Address address) {
    const ObjectId object = heap_->object_at(address);
    return object == kNoObject ? Found() : Found{&heap_->type(object), heap_->length(object)};
}

std::optional<Address> HeapValues::reference_in(Address slot) {
    const ObjectId object = heap_->object_around(slot);
    if (object == kNoObject) {
        return std::nullopt;
    }
    const Type& type = heap_->type(object);
    uint64_t offset = slot - heap_->address(object);
    uint64_t item = 0;
    if (type.item_size != 0) {
        item = (offset - type.items_offset()) / type.item_size;
        offset = (offset - type.items_offset()) % type.item_size;
    }
    const auto found = std::ranges::lower_bound(type.slots, offset);
    const uint64_t edge =
        item * type.slots.size() + static_cast<size_t>(found - type.slots.begin());
    if (found == type.slots.end() || *found != offset || edge >= heap_->slot_count(object)) {
        return std::nullopt;
    }
    return address_of(heap_->edges(object)[edge]);
}

std::optional<Address> HeapValues::target_of_handle(Address handle) {
    if (handles_.empty()) {
        for (const Handle& each : heap_->handles) {
            handles_.emplace(each.address, each.object);
        }
    }
    // The runtime does not list a handle whose target has died.
    const auto found = handles_.find(handle);
    return found != handles_.end() ? address_of(found->second) : 0;
}

const Enumeration* HeapValues::enumeration(Address method_table) {
    return with_key(heap_->enumerations, method_table, &Enumeration::method_table);
}

std::string HeapValues::method_at(Address code) {
    const NamedAddress* named = with_key(heap_->names, code, &NamedAddress::address);
    return named != nullptr ? named->name : "";
}

size_t HeapValues::read_some(Address address, std::span<uint8_t> out) {
    const KeptNumber* kept = with_key(heap_->kept_numbers, address, &KeptNumber::address);
    return kept != nullptr ? SpanMemory(bytes_of_items(std::span(&kept->bits, 1))).read_some(0, out)
                           : 0;
}

} // namespace clrscope::heap
