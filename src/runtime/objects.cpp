#include "runtime/objects.h"

#include "heap/values.h"
#include "support/text.h"

namespace clrscope::runtime {
namespace {

namespace layout = clr::layout;

constexpr uint64_t kLargestBytes = uint64_t{64} << 20U;
constexpr size_t kLongestGlimpse = 200;

} // namespace

const heap::Type& Object::layout() const {
    return all_->with_fields(*class_);
}

std::span<const heap::Field> Object::fields() const {
    return *this ? layout().fields : std::span<const heap::Field>();
}

const heap::Field* Object::find(std::string_view field) const {
    return fields().empty() ? nullptr : class_->layout.field(field);
}

Address Object::place_of(uint64_t index, const heap::Field& field) const {
    const heap::Type& type = class_->layout;
    if (type.shape != heap::Shape::Array) {
        return address_ + field.offset;
    }
    return index < length() ? address_ + type.items_offset() + index * type.item_size + field.offset
                            : 0;
}

uint64_t Object::length() const {
    return *this && class_->layout.item_size != 0
               ? all_->dac().memory().get<uint32_t>(address_ + layout::kLength).value_or(0)
               : 0;
}

Object Object::item(uint64_t index, std::string_view field) const {
    const heap::Field* found = find(field);
    return found != nullptr && found->kind == heap::FieldKind::Reference
               ? all_->in(place_of(index, *found))
               : Object();
}

int64_t Object::item_number(uint64_t index, std::string_view field) const {
    const heap::Field* found = find(field);
    if (found == nullptr || found->kind == heap::FieldKind::Reference) {
        return 0;
    }
    const heap::Value value =
        heap::decode(found->kind == heap::FieldKind::Pointer ? heap::FieldKind::Int64 : found->kind,
                     all_->dac().memory(), place_of(index, *found));
    return std::visit(
        []<class T>(const T& own) {
            if constexpr (std::is_integral_v<T>) {
                return static_cast<int64_t>(own);
            }
            return int64_t{0};
        },
        value);
}

std::vector<uint8_t> Object::bytes() const {
    std::vector<uint8_t> all(*this ? std::min(length() * class_->layout.item_size, kLargestBytes)
                                   : 0);
    all.resize(*this ? all_->dac().memory().read_some(address_ + layout::kItems, all) : 0);
    return all;
}

std::vector<Object> Object::items(std::string_view field) const {
    std::vector<Object> all;
    for (uint64_t index = 0, count = length(); index < count; ++index) {
        if (const Object each = item(index, field)) {
            all.push_back(each);
        }
    }
    return all;
}

std::string Object::text(size_t most) const {
    std::u16string letters(is("System.String") ? std::min<uint64_t>(length(), most) : 0, u'\0');
    return !letters.empty() && all_->dac().memory().read(address_ + layout::kCharacters,
                                                         letters.data(), letters.size() * 2)
               ? to_utf8(letters) + (length() > most ? "..." : "")
               : "";
}

std::string Object::value_text(size_t most) const {
    return *this && all_->hides_values() ? "" : text(most);
}

process::ObjectSummary Object::summary() const {
    process::ObjectSummary summary{address_, std::string(type()), std::nullopt};
    if (*this && all_->hides_values()) {
        return summary;
    }
    if (is("System.String")) {
        summary.text = text(kLongestGlimpse);
    } else if (const heap::Field* value = is("System.ValueType") ? find("") : nullptr;
               value != nullptr && value->kind != heap::FieldKind::Reference) {
        summary.text = heap::value_text(
            heap::decode(value->kind, all_->dac().memory(), address_ + value->offset));
    }
    return summary;
}

Object Objects::at(Address address) {
    const auto after =
        std::ranges::upper_bound(layout_->regions, address, {}, &heap::Region::start);
    if (after == layout_->regions.begin() || address >= after[-1].end ||
        address % sizeof address != 0) {
        return {};
    }
    dac_->beat();
    Object::Class* type = class_of(dac_->word_at(address) & ~layout::kMarkBits);
    return type != nullptr ? Object(*this, *type, address) : Object();
}

const heap::Type& Objects::with_fields(Object::Class& type) {
    if (!std::exchange(type.has_fields, true)) {
        read_type(*dac_, type.layout, true).move_into(type.layout);
        type.layout.name = type.lineage[0];
    }
    return type.layout;
}

void Objects::take_names(const std::vector<heap::Type>& types) {
    for (const heap::Type& type : types) {
        if (!type.spellings.usual.empty() && type.name != type.spellings.usual) {
            longer_names_[type.method_table] = type.name;
        }
    }
}

Object::Class* Objects::class_of(Address method_table) {
    if (const auto known = classes_.find(method_table); known != classes_.end()) {
        return &known->second;
    }
    const TypeTable::Entry entry = types_.find(method_table);
    if (entry.type == nullptr || entry.id == heap::kFreeType) {
        return nullptr;
    }
    Object::Class& type = classes_[method_table];
    type.layout = *entry.type;
    const auto longer = longer_names_.find(method_table);
    const std::string name =
        longer != longer_names_.end() ? longer->second : dac_->type_name(method_table);
    type.lineage = {name.empty() ? fmt::format("[type {:#x}]", method_table) : name};
    const Object::Class* base = class_of(dac_->base_of(method_table));
    if (base != nullptr && base != &type && base->lineage.size() < kDeepestInheritance) {
        type.lineage.insert(type.lineage.end(), base->lineage.begin(), base->lineage.end());
    }
    return &type;
}

} // namespace clrscope::runtime
