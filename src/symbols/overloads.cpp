#include "symbols/overloads.h"

#include "clr/name_source.h"
#include "clr/names.h"
#include "support/text.h"
#include "symbols/declared_variables.h"
#include "symbols/metadata_text.h"

#include <fmt/format.h>

namespace clrscope::symbols {
namespace {

constexpr size_t kLongestAttribute = 4096;

// Its attribute for async methods and iterators names the state machine.
bool has_state_machine(Memory& memory, const clr::Metadata& metadata, uint32_t row,
                       std::string_view machine) {
    constexpr auto kAttributes = clr::Table::CustomAttribute;
    const uint32_t parent = row << 5U;
    for (uint32_t at = metadata.rows_below(kAttributes, 0, parent) + 1;
         at <= metadata.rows(kAttributes) && metadata.cell(kAttributes, at, 0) == parent; ++at) {
        if (contains(text_of(blob_bytes(memory, metadata, metadata.cell(kAttributes, at, 2),
                                        kLongestAttribute)),
                     fmt::format("+{}{}", machine, '\0'))) {
            return true;
        }
    }
    return false;
}

} // namespace

std::string parameters_if_overloaded(Memory& memory, const clr::Metadata& metadata,
                                     uint32_t method) {
    const clr::TableNames names(metadata);
    clr::Name own;
    uint32_t type = names.method(method, own);
    std::string name(own.view());
    const uint32_t outer = names.type(type, own);
    const auto origin =
        name == "MoveNext" ? clr::origin_of_state_machine(own.view()) : std::nullopt;
    if (origin) {
        name = *origin;
        type = outer;
        method = 0;
    }
    size_t count = 0;
    for (auto [row, end] = metadata.members(clr::row_of(type), clr::Table::MethodDef); row < end;
         ++row) {
        const uint32_t token = clr::make_token(clr::Table::MethodDef, row);
        if (metadata.name_of(token).view() == name) {
            ++count;
            method =
                origin && has_state_machine(memory, metadata, row, own.view()) ? token : method;
        }
    }
    if (count < 2 || method == 0) {
        return "";
    }
    std::vector<std::string> types;
    for (const DeclaredVariable& each : arguments_of(memory, metadata, method)) {
        if (each.name != "this") {
            types.push_back(each.type);
        }
    }
    return fmt::format("({})", fmt::join(types, ", "));
}

} // namespace clrscope::symbols
