#pragma once

#include "clr/bcl/classes.h"
#include "process/process.h"
#include "runtime/facts.h"
#include "runtime/type_table.h"

namespace clrscope::runtime {

namespace bcl = clr::bcl;
using bcl::Field;
using bcl::Role;

class Objects;

// A managed object, read by the names of its fields. What is null, missing or unreadable gives a
// null object or zero, so that a chain of reads needs one check at its end.
class Object {
public:
    struct Class {
        heap::Type layout;                // its fields are read when first needed
        std::vector<std::string> lineage; // its name, then those of its bases
        bool has_fields = false;

        bool is(std::string_view name) const { return std::ranges::count(lineage, name) != 0; }
    };

    Object() = default;
    Object(Objects& all, Class& type, Address address)
        : all_(&all), class_(&type), address_(address) {}

    explicit operator bool() const { return address_ != 0; }
    Address address() const { return address_; }
    Address method_table() const { return *this ? class_->layout.method_table : 0; }
    std::string_view type() const { return *this ? class_->lineage[0] : std::string_view(); }
    // Without the items of an array or a string, and from its method table on.
    uint64_t size() const { return *this ? class_->layout.base_size - sizeof(Address) : 0; }
    // Or is derived from it.
    bool is(std::string_view name) const { return *this && class_->is(name); }
    bool is(Role role) const { return is(class_name(role)); }

    // Of one that is not null.
    const heap::Type& layout() const;
    std::span<const heap::Field> fields() const;
    bool has(std::string_view field) const { return find(field) != nullptr; }
    Object operator[](std::string_view field) const { return item(0, field); }
    Object operator[](Field field) const { return item(0, field_name(field)); }
    Object if_present(std::string_view field) const { return item(0, field); }
    int64_t number(std::string_view field) const { return item_number(0, field); }
    Address pointer(std::string_view field) const { return static_cast<Address>(number(field)); }

    // Of an array.
    uint64_t length() const;
    Object item(uint64_t index, std::string_view field = "") const;
    int64_t item_number(uint64_t index, std::string_view field = "") const;
    std::vector<uint8_t> bytes() const;
    // Those that are not null.
    std::vector<Object> items(std::string_view field = "") const;
    void for_each_item(const auto& visit) const { std::ranges::for_each(items(), visit); }

    // Of a string that names a thread or a method.
    std::string text(size_t most = 4096) const;
    // Of any other string, which can be a secret.
    std::string value_text(size_t most = 4096) const;
    process::ObjectSummary summary() const;

private:
    const heap::Field* find(std::string_view field) const;
    Address place_of(uint64_t index, const heap::Field& field) const;

    Objects* all_ = nullptr;
    Class* class_ = nullptr;
    Address address_ = 0;
};

class Objects {
public:
    Objects(Dac& dac, const HeapLayout& layout, bool hides_values)
        : hides_values_(hides_values), dac_(&dac), layout_(&layout),
          types_(dac.memory(), layout.free_table, layout.string_table) {}

    Dac& dac() const { return *dac_; }
    bool hides_values() const { return hides_values_; }
    // Null unless the address is in the heap and holds a method table.
    Object at(Address address);
    // What a handle or another place refers to.
    Object in(Address slot) { return at(dac_->word_at(slot)); }
    Object::Class* class_of(Address method_table);
    const heap::Type& with_fields(Object::Class& type);
    // Before any is read. A type that has a namesake is then called as it is in the heap.
    void take_names(const std::vector<heap::Type>& types);

private:
    bool hides_values_;
    std::map<Address, std::string> longer_names_;
    Dac* dac_;
    const HeapLayout* layout_;
    TypeTable types_;
    std::map<Address, Object::Class> classes_;
};

} // namespace clrscope::runtime
