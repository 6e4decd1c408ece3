#include "runtime/facts.h"
#include "symbols/csharp_names.h"

#include <fmt/core.h>

namespace clrscope::runtime {
namespace {

using heap::FieldKind;

constexpr size_t kMostFields = 4096;
constexpr unsigned kDeepestStruct = 16;

// These are values to the user, whatever is in them.
constexpr std::array<std::pair<std::string_view, FieldKind>, 4> kKnownStructs{{
    {"System.Decimal", FieldKind::Decimal},
    {"System.DateTime", FieldKind::DateTime},
    {"System.TimeSpan", FieldKind::TimeSpan},
    {"System.Guid", FieldKind::Guid},
}};

class FieldList {
public:
    explicit FieldList(Dac& dac) : dac_(&dac) {}

    std::vector<heap::Field> take() { return std::move(fields_); }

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
                const std::string name =
                    field_path(prefix, own.empty() ? fmt::format("+{:#x}", offset) : own);
                if (kind_of(field) == FieldKind::Opaque) {
                    add_struct(field.type, name, offset, depth + 1);
                } else {
                    add(name, offset, kind_of(field));
                }
            }
        }
    }

    void add_struct(Address table, const std::string& name, uint32_t start, unsigned depth) {
        if (table == 0 || depth > kDeepestStruct || fields_.size() >= kMostFields) {
            return add(name, start, FieldKind::Opaque);
        }
        const std::string& type = name_of(table);
        const auto* known =
            std::ranges::find(kKnownStructs, type, [](const auto& entry) { return entry.first; });
        if (known != kKnownStructs.end()) {
            return add(name, start, known->second);
        }
        const size_t first = fields_.size();
        add_fields_of(table, name, start, depth);
        // A primitive and an enumeration are structs around their own value.
        if (fields_.size() == first + 1 && fields_.back().kind != FieldKind::Reference &&
            (fields_.back().name == field_path(name, "value__") || symbols::has_keyword(type))) {
            fields_.back().name = name;
        }
    }

    const std::string& name_of(Address table) const {
        static std::map<Address, std::string> names;
        const auto [entry, is_new] = names.try_emplace(table);
        return is_new ? entry->second = dac_->type_name(table) : entry->second;
    }

private:
    Dac* dac_;
    std::vector<heap::Field> fields_;
};

std::vector<heap::Field> read_fields(Dac& dac, const heap::Type& type) {
    FieldList list(dac);
    const auto is_struct = [&](Address table) {
        const std::string& parent = list.name_of(dac.base_of(table));
        return (parent == "System.ValueType" && list.name_of(table) != "System.Enum") ||
               parent == "System.Enum";
    };
    if (type.shape == heap::Shape::Array) {
        const Address item =
            dac.word_at(type.method_table + offsetof(clr::layout::MethodTable, item_type));
        if (clr::layout::is_method_table(dac.memory(), item) && is_struct(item)) {
            list.add_struct(item, "", 0, 0);
        } else if (type.item_size == sizeof(Address)) {
            list.add("", 0, type.slots.empty() ? FieldKind::Pointer : FieldKind::Reference);
        }
    } else if (is_struct(type.method_table)) {
        list.add_struct(type.method_table, "", sizeof(Address), 0);
    } else if (type.shape == heap::Shape::Plain) {
        list.add_fields_of(type.method_table, "", sizeof(Address), 0);
    }
    return list.take();
}

} // namespace

std::string field_path(std::string_view outer, std::string_view inner) {
    return std::string(outer).append(outer.empty() || inner.empty() ? "" : ".").append(inner);
}

FieldKind kind_of(const abi::FieldDescData& field) {
    // The element types of ECMA-335, II.23.1.16.
    constexpr uint32_t kBoolean = 0x02;
    constexpr uint32_t kDouble = 0x0D;
    constexpr uint32_t kStruct = 0x11;
    constexpr uint32_t kClass = 0x12;
    const uint32_t type = field.element_type;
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

TypeFacts read_type(Dac& dac, const heap::Type& type, bool with_fields) {
    TypeFacts facts{dac.spellings_of(type.method_table), 0, {}};
    if (with_fields) {
        facts.loader = dac.loader_of(type.method_table);
        facts.fields = read_fields(dac, type);
    }
    return facts;
}

} // namespace clrscope::runtime
