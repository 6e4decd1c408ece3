#pragma once

#include "heap/place.h"

#include <absl/container/flat_hash_map.h>
#include <deque>

namespace clrscope::heap {

// References come from the graph, so they are known without the values too.
class HeapValues final : public ValueSource, Memory {
public:
    explicit HeapValues(const Heap& heap) : heap_(&heap) {}

    const Heap& heap() const { return *heap_; }
    Place operator[](ObjectId object);
    Place operator[](const StaticField& field);

    Found object_at(Address address) override;
    std::optional<Address> reference_in(Address slot) override;
    std::optional<Address> target_of_handle(Address handle) override;
    Memory& memory() override { return heap_->values ? *heap_->values : *this; }
    const Enumeration* enumeration(Address method_table) override;
    std::string method_at(Address code) override;
    std::string type_at(Address handle) override { return method_at(handle); }

private:
    // From the numbers that a heap without values has kept.
    size_t read_some(Address address, std::span<uint8_t> out) override;
    Address address_of(ObjectId object) const;

    const Heap* heap_;
    absl::flat_hash_map<Address, ObjectId> handles_;
    std::deque<Type> boxes_; // of static fields
};

} // namespace clrscope::heap
