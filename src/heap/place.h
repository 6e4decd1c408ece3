#pragma once

#include "heap/values.h"

namespace clrscope::heap {

// Where values are read from: a heap, or a process through its runtime.
class ValueSource {
public:
    struct Found {
        const Type* type = nullptr; // null if no object starts there
        uint64_t length = 0;
    };

    virtual Found object_at(Address address) = 0;
    // Zero for null.
    virtual std::optional<Address> reference_in(Address slot) = 0;
    virtual std::optional<Address> target_of_handle(Address handle) = 0;
    // A read fails where the values were not kept.
    virtual Memory& memory() = 0;
    // These give null or nothing if it is not known.
    virtual const Enumeration* enumeration(Address method_table) = 0;
    virtual std::string method_at(Address code) = 0;
    virtual std::string type_at(Address handle) = 0;

protected:
    ~ValueSource() = default;
};

// An object, or a struct or a number inside something. A field that is a reference stands for its
// object. What is missing gives a place that is missing, so that a chain of reads needs one check
// at its end.
class Place {
public:
    enum class State : uint8_t { Missing, Unknown, Null, Object, Inner };

    Place() = default;
    static Place object(ValueSource& source, std::optional<Address> address);
    // A value outside the heap. `boxed` is the layout of its box.
    static Place in_memory(ValueSource& source, const Type& boxed, Address address);
    static Place in_word(ValueSource& source, const Type& boxed, uint64_t word);

    State state() const { return state_; }
    explicit operator bool() const { return state_ >= State::Object; }
    bool is_null() const { return state_ == State::Null; }
    ValueSource& source() const { return *source_; }
    // Of an object. Otherwise zero.
    Address address() const { return state_ == State::Object ? base_ : 0; }

    // Empty if it is not known.
    std::string type_name() const;
    // Its type and then the bases, without type arguments.
    std::vector<std::string> lineage() const;
    // Null for an object, a primitive, and in a snapshot that does not tell.
    const StructField* as_struct() const;
    // What is in a box. Any other place is its own content.
    Place content() const;

    // It has one value and no fields.
    const Field* as_scalar() const;
    Value value() const;
    std::optional<int64_t> number() const;
    // The bytes of a scalar that has at most eight.
    std::optional<uint64_t> bits() const;
    bool holds_reference() const;

    bool has(std::string_view name) const { return (*this)[name].state_ != State::Missing; }
    Place operator[](std::string_view name) const;
    // In the order of their declaration, those of a base first.
    std::vector<std::pair<std::string_view, Place>> fields() const;

    // By its number in the type of an object. Of an array, it is that of one item.
    Place stored_field(size_t number, uint64_t item) const;

    bool is_string() const { return state_ == State::Object && type_->shape == Shape::String; }
    bool is_array() const { return state_ == State::Object && type_->shape == Shape::Array; }
    uint64_t length() const { return length_; }
    Place item(uint64_t index) const;
    // "[5]", or "[1,2]" in an array of several dimensions.
    std::string name_of_item(uint64_t index) const;
    // Of a string or an array: where its items start, and what they are if they are scalars.
    Address items() const;
    std::optional<FieldKind> kind_of_items() const;
    // The start of a string.
    std::optional<std::string> text(uint64_t most) const;

private:
    // The fields from `first` to `end`, whose names share `prefix` characters.
    Place part(Address base, size_t first, size_t end, size_t prefix) const;
    void for_each_field(const auto& visit) const;
    bool has_fields() const;
    bool read(const Field& field, void* out, size_t size) const;

    ValueSource* source_ = nullptr;
    const Type* type_ = nullptr;
    Address base_ = 0; // what the offsets of the fields count from
    uint64_t length_ = 0;
    std::optional<uint64_t> word_; // in the place of memory
    uint32_t first_ = 0;
    uint32_t end_ = 0;
    uint32_t prefix_ = 0;
    State state_ = State::Missing;
};

// The layout of a box with one scalar or reference.
Type box_of(FieldKind kind, const StructField& enumeration = {});
// Of UTF-16 text.
std::optional<std::string> read_characters(Memory& memory, Address start, uint64_t count);

} // namespace clrscope::heap
