#include "heap/place.h"

#include "clr/managed_layout.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::heap {
namespace {

// The length of the first part of a name such as "Position.X" or "[3].key".
size_t head_size(std::string_view name) {
    const size_t end = name.starts_with('[') ? name.find(']') + 1 : name.find_first_of(".[");
    return end == 0 ? name.size() : std::min(end, name.size());
}

bool continues(std::string_view name, std::string_view start) {
    return name.size() > start.size() && name.starts_with(start) &&
           (name[start.size()] == '.' || name[start.size()] == '[');
}

} // namespace

Place Place::object(ValueSource& source, std::optional<Address> address) {
    Place place;
    place.source_ = &source;
    place.base_ = address.value_or(0);
    const auto [type, length] =
        place.base_ != 0 ? source.object_at(place.base_) : ValueSource::Found();
    place.state_ = type != nullptr ? State::Object : address == 0 ? State::Null : State::Unknown;
    place.type_ = type;
    place.length_ = length;
    place.end_ = type != nullptr ? static_cast<uint32_t>(type->fields.size()) : 0;
    return place;
}

Place Place::in_memory(ValueSource& source, const Type& boxed, Address address) {
    Place place;
    place.source_ = &source;
    place.type_ = &boxed;
    return place.part(address - kWord, 0, boxed.fields.size(), 0);
}

Place Place::in_word(ValueSource& source, const Type& boxed, uint64_t word) {
    Place place;
    place.source_ = &source;
    place.type_ = &boxed;
    place.word_ = word;
    return place.part(0 - kWord, 0, boxed.fields.size(), 0);
}

Place Place::part(Address base, size_t first, size_t end, size_t prefix) const {
    Place inner = *this;
    inner.state_ = State::Inner;
    inner.base_ = base;
    inner.length_ = 0;
    inner.first_ = static_cast<uint32_t>(first);
    inner.end_ = static_cast<uint32_t>(end);
    inner.prefix_ = static_cast<uint32_t>(prefix);
    const Field* field = inner.as_scalar();
    if (field == nullptr || field->kind != FieldKind::Reference) {
        return inner;
    }
    return object(*source_, word_ ? inner.bits() : source_->reference_in(base + field->offset));
}

bool Place::read(const Field& field, void* out, size_t size) const {
    if (!word_) {
        return source_->memory().read(base_ + field.offset, out, size);
    }
    return SpanMemory(bytes_of_items(std::span(&*word_, 1))).read(base_ + field.offset, out, size);
}

const StructField* Place::as_struct() const {
    if (state_ != State::Inner) {
        return nullptr;
    }
    const std::string_view path =
        first_ < end_ ? std::string_view(type_->fields[first_].name).substr(0, prefix_) : "";
    const auto& all = type_->structs;
    const auto found = std::ranges::find(all.rbegin(), all.rend(), path, &StructField::name);
    return found != all.rend() ? &*found : nullptr;
}

std::string Place::type_name() const {
    if (state_ == State::Object) {
        return type_->name;
    }
    const StructField* own = as_struct();
    const Field* scalar = as_scalar();
    return own != nullptr ? own->type : std::string(scalar != nullptr ? name_of(scalar->kind) : "");
}

std::vector<std::string> Place::lineage() const {
    if (state_ == State::Object) {
        return type_->lineage();
    }
    const StructField* own = as_struct();
    return own != nullptr ? std::vector{without_type_arguments(own->type)}
                          : std::vector<std::string>();
}

Place Place::content() const {
    const bool is_box = state_ == State::Object && type_->shape == Shape::Plain &&
                        !type_->fields.empty() &&
                        (type_->fields[0].name.empty() ||
                         std::ranges::count(type_->structs, "", &StructField::name));
    return is_box ? part(base_, first_, end_, 0) : *this;
}

const Field* Place::as_scalar() const {
    return state_ == State::Inner && end_ == first_ + 1 &&
                   type_->fields[first_].name.size() == prefix_
               ? &type_->fields[first_]
               : nullptr;
}

Value Place::value() const {
    const Field* field = as_scalar();
    std::array<uint8_t, 16> bytes{};
    if (field == nullptr || field->kind == FieldKind::Opaque ||
        !read(*field, bytes.data(), size_of(field->kind))) {
        return {};
    }
    SpanMemory memory(bytes);
    return decode(field->kind, memory, 0);
}

std::optional<uint64_t> Place::bits() const {
    const Field* field = as_scalar();
    uint64_t word = 0;
    return field != nullptr && size_of(field->kind) - 1 < sizeof word &&
                   read(*field, &word, size_of(field->kind))
               ? std::optional(word)
               : std::nullopt;
}

std::optional<int64_t> Place::number() const {
    const Value own = value();
    if (const auto* integer = std::get_if<int64_t>(&own)) {
        return *integer;
    }
    const auto word = bits();
    return word ? std::optional(static_cast<int64_t>(*word)) : std::nullopt;
}

bool Place::holds_reference() const {
    for (size_t index = first_; state_ == State::Inner && index < end_; ++index) {
        const Field& field = type_->fields[index];
        if (field.kind == FieldKind::Reference &&
            part(base_, index, index + 1, field.name.size())) {
            return true;
        }
    }
    return state_ == State::Object;
}

bool Place::has_fields() const {
    return state_ == State::Object ? type_->shape == Shape::Plain
                                   : state_ == State::Inner && as_scalar() == nullptr;
}

// Gives each field's name, and a function that makes its place.
void Place::for_each_field(const auto& visit) const {
    for (size_t first = first_, end = first; has_fields() && first < end_; first = end) {
        const std::string_view name = type_->fields[first].name;
        const size_t start = prefix_ + (name.substr(prefix_).starts_with('.') ? 1 : 0);
        const std::string_view path = name.substr(0, start + head_size(name.substr(start)));
        for (++end; path != name && end < end_ && continues(type_->fields[end].name, path);) {
            ++end;
        }
        visit(path.substr(start), [&] { return part(base_, first, end, path.size()); });
    }
}

// A class's own field hides one of its base.
Place Place::operator[](std::string_view name) const {
    Place found;
    for_each_field([&](std::string_view own, const auto& make) {
        if (own == name) {
            found = make();
        }
    });
    return found;
}

std::vector<std::pair<std::string_view, Place>> Place::fields() const {
    std::vector<std::pair<std::string_view, Place>> all;
    for_each_field(
        [&](std::string_view name, const auto& make) { all.emplace_back(name, make()); });
    return all;
}

Place Place::stored_field(size_t number, uint64_t item) const {
    return part(is_array() ? items() + item * type_->item_size : base_, number, number + 1,
                type_->fields[number].name.size());
}

Address Place::items() const {
    return base_ + (is_string() ? clr::layout::kCharacters : type_->items_offset());
}

std::optional<FieldKind> Place::kind_of_items() const {
    if (is_string()) {
        return FieldKind::Char;
    }
    const bool is_plain = is_array() && type_->fields.size() == 1 &&
                          type_->fields[0].name.empty() && type_->structs.empty();
    return is_plain ? std::optional(type_->fields[0].kind) : std::nullopt;
}

Place Place::item(uint64_t index) const {
    return is_array() && index < length_ ? part(items() + index * type_->item_size, 0, end_, 0)
                                         : Place();
}

// The lengths of the dimensions lie before the items, and then their lower bounds.
std::string Place::name_of_item(uint64_t index) const {
    constexpr size_t kHighestRank = 32;
    const size_t rank = is_array() ? (type_->items_offset() - clr::layout::kItems) / kWord : 0;
    std::vector<int32_t> bounds(2 * std::min(rank, kHighestRank));
    if (bounds.empty() || !source_->memory().read(base_ + clr::layout::kItems, bounds.data(),
                                                  bounds.size() * sizeof(int32_t))) {
        return fmt::format("[{}]", index);
    }
    std::vector<int64_t> indexes(bounds.size() / 2);
    for (size_t at = indexes.size(); at-- > 0;) {
        const auto size = static_cast<uint64_t>(std::max(bounds[at], 1));
        indexes[at] = static_cast<int64_t>(index % size) + bounds[indexes.size() + at];
        index /= size;
    }
    return fmt::format("[{}]", fmt::join(indexes, ","));
}

std::optional<std::string> Place::text(uint64_t most) const {
    return is_string() ? read_characters(source_->memory(), items(), std::min(length_, most))
                       : std::nullopt;
}

Type box_of(FieldKind kind, const StructField& enumeration) {
    Type type;
    type.fields = {{"", kWord, kind}};
    type.structs.resize(enumeration.type.empty() ? 0 : 1, enumeration);
    return type;
}

std::optional<std::string> read_characters(Memory& memory, Address start, uint64_t count) {
    std::u16string text(count, u'\0');
    return memory.read(start, text.data(), count * sizeof(char16_t)) ? std::optional(to_utf8(text))
                                                                     : std::nullopt;
}

} // namespace clrscope::heap
