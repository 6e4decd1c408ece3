// What only the metadata tells of a type.

#include "clr/bcl/shown_types.h"
#include "runtime/facts.h"
#include "symbols/assembly_code.h"
#include "symbols/metadata_text.h"

namespace clrscope::runtime {

using clr::Table;

std::optional<std::vector<uint8_t>> attribute_of(Dac& dac, Address method_table,
                                                 std::string_view name) {
    constexpr Table kTable = Table::CustomAttribute;
    constexpr uint32_t kOfType = 3, kByDefinition = 2;
    constexpr size_t kLongestArguments = 256;
    const auto type = dac.type_data(method_table);
    const clr::Metadata* metadata = type ? dac.metadata_of(type->module) : nullptr;
    if (!type || metadata == nullptr) {
        return std::nullopt;
    }
    symbols::AssemblyCode code(dac.memory(), *metadata, nullptr);
    const uint32_t parent = clr::row_of(type->token) << 5U | kOfType;
    for (uint32_t row = metadata->rows_below(kTable, 0, parent) + 1;
         row <= metadata->rows(kTable) && metadata->cell(kTable, row, 0) == parent; ++row) {
        const uint32_t coded = metadata->cell(kTable, row, 1);
        const Table table = coded % 8 == kByDefinition ? Table::MethodDef : Table::MemberRef;
        if (code.target_of(clr::make_token(table, coded / 8)).owner == name) {
            return symbols::blob_bytes(dac.memory(), *metadata, metadata->cell(kTable, row, 2),
                                       kLongestArguments);
        }
    }
    return std::nullopt;
}

std::string name_of_type_handle(Dac& dac, Address handle) {
    return clr::layout::is_method_table(dac.memory(), handle) ? dac.type_name(handle) : "";
}

heap::Enumeration read_enumeration(Dac& dac, Address method_table) {
    const auto type = dac.type_data(method_table);
    const clr::Metadata* metadata = type ? dac.metadata_of(type->module) : nullptr;
    heap::Enumeration enumeration{
        method_table,
        attribute_of(dac, method_table, clr::bcl::shown::kFlagsAttribute).has_value(),
        {}};
    if (!type || metadata == nullptr) {
        return enumeration;
    }
    for (auto [field, end] = metadata->members(clr::row_of(type->token), Table::Field); field < end;
         ++field) {
        const uint32_t parent = field << 2U;
        const uint32_t row = metadata->rows_below(Table::Constant, 1, parent) + 1;
        const clr::Region value = metadata->blob(metadata->cell(Table::Constant, row, 2));
        uint64_t bits = 0;
        if (metadata->cell(Table::Constant, row, 1) == parent && value.size <= sizeof bits &&
            dac.memory().read(value.address, &bits, value.size)) {
            enumeration.members.push_back(
                {bits, metadata->name_of(clr::make_token(Table::Field, field)).c_str()});
        }
    }
    std::ranges::stable_sort(enumeration.members, {}, &heap::Enumerator::bits);
    return enumeration;
}

} // namespace clrscope::runtime
