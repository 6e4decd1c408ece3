#include "runtime/facts.h"
#include "symbols/csharp_names.h"

#include "clr/bcl/shown_types.h"
#include <fmt/core.h>

namespace clrscope::runtime {
namespace {

using heap::FieldKind;

constexpr size_t kMostFields = 4096;
constexpr unsigned kDeepestStruct = 16;
// So that a long inline array leaves room for the fields after it.
constexpr size_t kMostFieldsOfInlineArray = 256;

// These are values to the user, whatever is in them.
constexpr std::array<std::pair<std::string_view, FieldKind>, 4> kKnownStructs{{
    {"System.Decimal", FieldKind::Decimal},
    {"System.DateTime", FieldKind::DateTime},
    {"System.TimeSpan", FieldKind::TimeSpan},
    {"System.Guid", FieldKind::Guid},
}};

const std::string& remembered_name(Dac& dac, Address table) {
    static std::map<Address, std::string> names;
    const auto [entry, is_new] = names.try_emplace(table);
    return is_new && table != 0 ? entry->second = dac.type_name(table) : entry->second;
}

bool is_enumeration(Dac& dac, Address table) {
    return table != 0 && remembered_name(dac, dac.base_of(table)) == "System.Enum";
}

// Zero unless it is an inline array or a fixed buffer, whose one field stands for all its items.
uint32_t inline_length(Dac& dac, Address table, const abi::FieldDescData& item) {
    namespace shown = clr::bcl::shown;
    if (const auto arguments = attribute_of(dac, table, shown::kInlineArrayAttribute)) {
        ByteReader in(*arguments);
        in.fixed<uint16_t>();
        return in.fixed<uint32_t>();
    }
    const auto type = dac.type_data(table);
    const clr::Metadata* metadata = dac.metadata_of(item.module);
    const size_t size = size_of(kind_of(item));
    if (!type || metadata == nullptr || size == 0 ||
        dac.field_name(item) != shown::kFixedBufferItem) {
        return 0;
    }
    const uint32_t row = metadata->rows_below(clr::Table::ClassLayout, 2, clr::row_of(type->token));
    return static_cast<uint32_t>(metadata->cell(clr::Table::ClassLayout, row + 1, 1) / size);
}

class FieldList {
public:
    FieldList(Dac& dac, TypeFacts& facts)
        : dac_(&dac), fields_(facts.fields), structs_(facts.structs) {}

    void add(const std::string& name, uint32_t offset, FieldKind kind) {
        if (fields_.size() < kMostFields) {
            fields_.push_back({name, offset, kind});
        }
    }

    // With those that it inherits. `start` is where its first field lies.
    void add_fields_of(Address table, const std::string& prefix, uint32_t start, unsigned depth) {
        std::vector<Address> line;
        for (; table != 0 && line.size() < kDeepestInheritance; table = dac_->base_of(table)) {
            line.insert(line.begin(), table);
        }
        for (const Address each : line) {
            for (const abi::FieldDescData& field : own_fields(*dac_, each, false)) {
                const std::string own = dac_->field_name(field);
                const uint32_t offset = start + field.offset;
                add_field(field,
                          field_path(prefix, own.empty() ? fmt::format("+{:#x}", offset) : own),
                          offset, depth);
            }
        }
    }

    void add_field(const abi::FieldDescData& field, const std::string& name, uint32_t offset,
                   unsigned depth) {
        if (kind_of(field) == FieldKind::Opaque) {
            return add_struct(field.type, name, offset, depth + 1);
        }
        if (heap::StructField own = enumeration_of(*dac_, field); !own.type.empty()) {
            own.name = name;
            structs_.push_back(std::move(own));
        }
        add(name, offset, kind_of(field));
    }

    void add_struct(Address table, const std::string& name, uint32_t start, unsigned depth) {
        if (table == 0 || depth > kDeepestStruct || fields_.size() >= kMostFields) {
            return add(name, start, FieldKind::Opaque);
        }
        const std::string& type = remembered_name(*dac_, table);
        const auto* known =
            std::ranges::find(kKnownStructs, type, [](const auto& entry) { return entry.first; });
        if (known != kKnownStructs.end()) {
            return add(name, start, known->second);
        }
        const auto own = own_fields(*dac_, table, false);
        // A primitive and an enumeration are structs around their own value.
        if (own.size() == 1 && symbols::has_keyword(type)) {
            return add(name, start, kind_of(own[0]));
        }
        const bool is_named_number = own.size() == 1 && is_enumeration(*dac_, table);
        const uint32_t length =
            own.size() == 1 && !is_named_number ? inline_length(*dac_, table, own[0]) : 0;
        structs_.push_back({name, type, is_named_number ? table : 0, length});
        if (is_named_number) {
            add(name, start, kind_of(own[0]));
        } else if (length != 0) {
            add_inline_items(table, own[0], {name, start}, length, depth);
        } else {
            add_fields_of(table, name, start, depth);
        }
    }

private:
    // The runtime tells the size of the whole only in words, so that of an item follows from its
    // fields where that fits.
    void add_inline_items(Address table, const abi::FieldDescData& item, const heap::Field& whole,
                          uint32_t length, unsigned depth) {
        const size_t first = fields_.size();
        add_field(item, whole.name + "[0]", whole.offset, depth);
        size_t size = 1;
        size_t alignment = 1;
        for (const heap::Field& field : std::span(fields_).subspan(first)) {
            size = std::max(size, field.offset - whole.offset + size_of(field.kind));
            alignment = std::max(alignment, std::min(size_of(field.kind), sizeof(Address)));
        }
        size = (size + alignment - 1) / alignment * alignment;
        const size_t room =
            dac_->type_data(table).value_or(abi::MethodTableData{}).base_size - 2 * sizeof(Address);
        size = room - size * length < sizeof(Address) ? size : room / length;
        for (uint32_t index = 1; index < std::min<size_t>(length, kMostFieldsOfInlineArray) &&
                                 fields_.size() - first < kMostFieldsOfInlineArray;
             ++index) {
            add_field(item, fmt::format("{}[{}]", whole.name, index),
                      whole.offset + index * static_cast<uint32_t>(size), depth);
        }
    }

    Dac* dac_;
    std::vector<heap::Field>& fields_;
    std::vector<heap::StructField>& structs_;
};

void read_fields(Dac& dac, const heap::Type& type, TypeFacts& facts) {
    FieldList list(dac, facts);
    if (type.shape == heap::Shape::Array) {
        const Address item =
            dac.word_at(type.method_table + offsetof(clr::layout::MethodTable, item_type));
        if (clr::layout::is_method_table(dac.memory(), item) && is_struct(dac, item)) {
            list.add_struct(item, "", 0, 0);
        } else if (type.item_size == sizeof(Address)) {
            list.add("", 0, type.slots.empty() ? FieldKind::Pointer : FieldKind::Reference);
        }
    } else if (is_struct(dac, type.method_table)) {
        list.add_struct(type.method_table, "", sizeof(Address), 0);
    } else if (type.shape == heap::Shape::Plain) {
        list.add_fields_of(type.method_table, "", sizeof(Address), 0);
    }
}

} // namespace

std::string field_path(std::string_view outer, std::string_view inner) {
    return std::string(outer).append(outer.empty() || inner.empty() ? "" : ".").append(inner);
}

bool is_struct(Dac& dac, Address method_table) {
    const std::string& base = remembered_name(dac, dac.base_of(method_table));
    return base == "System.Enum" ||
           (base == "System.ValueType" && remembered_name(dac, method_table) != "System.Enum");
}

heap::StructField enumeration_of(Dac& dac, const abi::FieldDescData& field) {
    return kind_of(field) != FieldKind::Reference && is_enumeration(dac, field.type)
               ? heap::StructField{"", remembered_name(dac, field.type), field.type}
               : heap::StructField();
}

FieldKind kind_of_element(uint32_t type) {
    // The element types of ECMA-335, II.23.1.16.
    constexpr uint32_t kBoolean = 0x02;
    constexpr uint32_t kDouble = 0x0D;
    constexpr uint32_t kStruct = 0x11;
    constexpr uint32_t kClass = 0x12;
    if (type >= kBoolean && type <= kDouble) {
        return static_cast<FieldKind>(static_cast<uint32_t>(FieldKind::Bool) + type - kBoolean);
    }
    if (type == kStruct) {
        return FieldKind::Opaque;
    }
    return type == kClass ? FieldKind::Reference : FieldKind::Pointer;
}

std::vector<abi::FieldDescData> own_fields(Dac& dac, Address method_table, bool statics) {
    const auto counts = dac.field_counts(method_table);
    if (!counts || (statics ? counts->static_fields : counts->instance_fields) == 0) {
        return {};
    }
    const Address parent = dac.base_of(method_table);
    const auto inherited = dac.field_counts(parent);
    // The static ones follow the others.
    const int own = counts->instance_fields - (inherited ? inherited->instance_fields : 0);
    std::vector<abi::FieldDescData> fields;
    Address at = counts->first;
    for (int index = 0; index < own + (statics ? counts->static_fields : 0); ++index) {
        const auto field = dac.field_data(at);
        if (!field) {
            break;
        }
        if ((field->is_static != 0) == statics) {
            fields.push_back(*field);
        }
        at = field->next;
    }
    return fields;
}

void TypeFacts::move_into(heap::Type& type) {
    type.spellings = std::move(name);
    type.is_collectible = loader != 0;
    type.fields = std::move(fields);
    type.structs = std::move(structs);
    type.bases = std::move(bases);
}

TypeFacts read_type(Dac& dac, const heap::Type& type, bool with_fields) {
    TypeFacts facts{dac.spellings_of(type.method_table)};
    if (with_fields) {
        facts.loader = dac.loader_of(type.method_table);
        read_fields(dac, type, facts);
        for (Address base = dac.base_of(type.method_table);
             type.shape == heap::Shape::Plain && dac.base_of(base) != 0 &&
             facts.bases.size() < kDeepestInheritance;
             base = dac.base_of(base)) {
            facts.bases.push_back(remembered_name(dac, base));
        }
    }
    return facts;
}

} // namespace clrscope::runtime
