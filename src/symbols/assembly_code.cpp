#include "symbols/assembly_code.h"

#include "clr/name_source.h"
#include "clr/signatures.h"

#include "symbols/metadata_text.h"
#include "symbols/overloads.h"
#include <fmt/format.h>

namespace clrscope::symbols {
namespace {

using clr::make_token;
using clr::row_of;
using clr::Table;
using clr::table_of;

constexpr uint32_t kLongestSignature = 4096;

std::vector<RawArgument> parameters_of(const clr::TableNames& names, uint32_t owner) {
    std::vector<RawArgument> parameters;
    clr::Name name;
    for (uint32_t index = 0; index < 32 && names.generic_parameter(owner, index, name); ++index) {
        parameters.push_back({std::string(name.view()), {}});
    }
    return parameters;
}

uint32_t type_in_signature(ByteReader& in) {
    constexpr std::array kTables{Table::TypeDef, Table::TypeRef, Table::TypeSpec, Table::Module};
    const uint32_t coded = clr::read_compressed(in);
    return make_token(kTables[coded & 3U], row_of(coded >> 2U));
}

} // namespace

const IlSteps& AssemblyCode::steps_of(uint32_t definition) {
    const auto [place, is_new] = steps_.try_emplace(definition);
    if (is_new) {
        place->second = find_il_steps(il_of(definition));
        place->second.shrink_to_fit();
    }
    return place->second;
}

std::vector<IlLine> AssemblyCode::listing_of(uint32_t definition) const {
    const MetadataText text(*memory_, metadata_);
    const auto resolve = [&](uint32_t token) {
        return table_of(token) == Table::UserString ? IlToken{IlOperand::String, "\"…\""}
                                                    : text.token(token);
    };
    return list_il({il_of(definition), {}, std::nullopt, std::nullopt, resolve}).lines;
}

const std::string& AssemblyCode::overload_of(uint32_t definition) {
    const auto [place, is_new] = overloads_.try_emplace(definition);
    if (is_new) {
        place->second = parameters_if_overloaded(*memory_, metadata_, definition);
    }
    return place->second;
}

// The flags are those of ECMA-335 II.23.1.10 and 11.
AssemblyCode::Traits AssemblyCode::traits_of(uint32_t definition) const {
    const uint32_t of_code = metadata_.cell(Table::MethodDef, row_of(definition), 1);
    const uint32_t flags = metadata_.cell(Table::MethodDef, row_of(definition), 2);
    return {.is_virtual = (flags & 0x40U) != 0,
            .is_of_delegate = (of_code & 3U) == 3,
            .is_import = (flags & 0x2000U) != 0,
            .forbids_inlining = (of_code & 0x8U) != 0,
            .demands_inlining = (of_code & 0x100U) != 0};
}

std::string AssemblyCode::import_name_of(uint32_t definition) const {
    // The table is sorted by the member, whose lowest bit tells a method from a field.
    const uint32_t member = row_of(definition) << 1U | 1U;
    const uint32_t row = metadata_.rows_below(Table::ImplMap, 1, member) + 1;
    ShortText<1023> name;
    if (row <= metadata_.rows(Table::ImplMap) && metadata_.cell(Table::ImplMap, row, 1) == member) {
        metadata_.string(metadata_.cell(Table::ImplMap, row, 2), name);
    }
    return std::string(name.view());
}

uint32_t AssemblyCode::without_instantiation(uint32_t token) const {
    if (table_of(token) != Table::MethodSpec) {
        return token;
    }
    const uint32_t coded = metadata_.cell(Table::MethodSpec, row_of(token), 0);
    return make_token((coded & 1U) == 0 ? Table::MethodDef : Table::MemberRef, row_of(coded >> 1U));
}

uint32_t AssemblyCode::definition_of(uint32_t token) const {
    const uint32_t method = without_instantiation(token);
    return table_of(method) == Table::MethodDef ? method : 0;
}

// A definition, a reference or zero.
uint32_t AssemblyCode::without_arguments(uint32_t type) const {
    if (table_of(type) == Table::TypeSpec) {
        std::array<uint8_t, 6> signature{};
        memory_->read_some(metadata_.blob(metadata_.cell(Table::TypeSpec, row_of(type), 0)).address,
                           signature);
        ByteReader in(Bytes(signature).subspan(2));
        type = signature[0] == clr::element::Instantiation ? type_in_signature(in) : 0;
    }
    return table_of(type) == Table::TypeDef || table_of(type) == Table::TypeRef ? type : 0;
}

uint32_t AssemblyCode::owner_of(uint32_t method) const {
    if (table_of(method) == Table::MethodDef) {
        clr::Name name;
        return clr::TableNames(metadata_).method(method, name);
    }
    constexpr std::array kParents{Table::TypeDef, Table::TypeRef, Table::Module, Table::Module,
                                  Table::TypeSpec};
    const uint32_t coded = metadata_.cell(Table::MemberRef, row_of(method), 0);
    return table_of(method) == Table::MemberRef && (coded & 7U) < kParents.size()
               ? without_arguments(make_token(kParents[coded & 7U], row_of(coded >> 3U)))
               : 0;
}

std::string AssemblyCode::type_name(uint32_t token) const {
    return fmt::format("{}", fmt::join(nested_names(metadata_, without_arguments(token)), "/"));
}

std::string AssemblyCode::method_name(uint32_t method) const {
    const bool has_name =
        table_of(method) == Table::MethodDef || table_of(method) == Table::MemberRef;
    return has_name ? std::string(metadata_.name_of(method).view()) : "";
}

// Only the tokens in a signature differ between assemblies, so their names take their place.
void AssemblyCode::read_signature(uint32_t blob, Target& target) const {
    namespace element = clr::element;
    constexpr uint8_t kHasThis = 0x20;
    const clr::Region region = metadata_.blob(blob);
    std::vector<uint8_t> bytes(std::min(region.size, kLongestSignature));
    bytes.resize(memory_->read_some(region.address, bytes));
    ByteReader in(bytes);
    const uint8_t flags = in.byte();
    std::string text =
        std::to_string((flags & clr::kGenericMethod) != 0 ? clr::read_compressed(in) : 0);
    target.parameters = clr::read_compressed(in) + ((flags & kHasThis) != 0 ? 1 : 0);
    target.has_result = !clr::return_type_of(bytes).value_or(Bytes()).empty();
    while (in.ok() && !in.at_end()) {
        const uint8_t next = in.byte();
        text += static_cast<char>(next);
        if (next == element::Class || next == element::ValueType ||
            next == element::RequiredModifier || next == element::OptionalModifier) {
            text += type_name(type_in_signature(in));
        } else if (next == element::TypeParameter || next == element::MethodParameter) {
            text += std::to_string(clr::read_compressed(in));
        }
    }
    // A static method has an even one.
    target.signature = std::hash<std::string>()(text) * 2 + ((flags & kHasThis) != 0 ? 1 : 0);
}

const AssemblyCode::Target& AssemblyCode::target_of(uint32_t token) {
    const uint32_t method = without_instantiation(token);
    const auto [place, is_new] = targets_.try_emplace(method);
    Target& target = place->second;
    const bool is_defined = table_of(method) == Table::MethodDef;
    if (is_new && (is_defined || table_of(method) == Table::MemberRef)) {
        target.owner = type_name(owner_of(method));
        target.name = method_name(method);
        read_signature(metadata_.cell(table_of(method), row_of(method), is_defined ? 4 : 2),
                       target);
    }
    return target;
}

AssemblyCode::Target AssemblyCode::field_of(uint32_t token) const {
    constexpr size_t kFieldList = 4;
    const uint32_t owner =
        table_of(token) == Table::Field
            ? make_token(Table::TypeDef,
                         metadata_.rows_below(Table::TypeDef, kFieldList, row_of(token) + 1))
            : owner_of(token);
    return {type_name(owner), std::string(metadata_.name_of(token).view())};
}

RawMethod AssemblyCode::method(uint32_t token) {
    const uint32_t method = without_instantiation(token);
    const clr::TableNames names(metadata_);
    const uint32_t type = owner_of(method);
    return {{nested_names(metadata_, type), parameters_of(names, type)},
            method_name(method),
            table_of(method) == Table::MethodDef ? parameters_of(names, method)
                                                 : std::vector<RawArgument>()};
}

uint32_t AssemblyCode::find(const Target& target) {
    const std::hash<std::string> hash;
    if (types_.empty()) {
        for (uint32_t row = 1; row <= metadata_.rows(Table::TypeDef); ++row) {
            types_.emplace_back(hash(type_name(make_token(Table::TypeDef, row))), row);
        }
        std::ranges::sort(types_);
    }
    for (const auto& [key, type] : std::ranges::equal_range(types_, hash(target.owner), {},
                                                            &std::pair<size_t, uint32_t>::first)) {
        for (auto [row, end] = metadata_.members(type, Table::MethodDef); row < end; ++row) {
            const uint32_t token = make_token(Table::MethodDef, row);
            if (method_name(token) == target.name &&
                target_of(token).signature == target.signature) {
                return token;
            }
        }
    }
    return 0;
}

void Assemblies::add(AssemblyCode* code) {
    if (code != nullptr && std::ranges::count(all_, code) == 0) {
        all_.push_back(code);
    }
}

Definition Assemblies::find(AssemblyCode& from, uint32_t token) {
    if (const uint32_t own = from.definition_of(token); own != 0) {
        return {&from, own};
    }
    const auto [place, is_new] = searches_.try_emplace({&from, token});
    Search& search = place->second;
    const auto search_in = [&](AssemblyCode& code) {
        if (const uint32_t found = code.find(from.target_of(token)); found != 0) {
            search.found = {&code, found};
        }
    };
    // Several assemblies may each have a private copy of one type.
    if (is_new) {
        search_in(from);
    }
    for (; !search.found && search.searched < all_.size(); ++search.searched) {
        search_in(*all_[search.searched]);
    }
    return search.found;
}

} // namespace clrscope::symbols
