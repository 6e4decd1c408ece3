#include "symbols/overloads.h"

#include "clr/name_source.h"
#include "clr/names.h"
#include "clr/signatures.h"
#include "support/text.h"
#include "symbols/csharp_names.h"
#include "symbols/metadata_text.h"

#include <fmt/format.h>

namespace clrscope::symbols {
namespace {

constexpr size_t kLongestBlob = 4096;

class ParameterSpeller {
public:
    ParameterSpeller(const clr::Metadata& metadata, uint32_t type, uint32_t method, Bytes signature)
        : metadata_(&metadata), type_(type), method_(method), in_(signature) {}

    std::string parameters() {
        if ((in_.byte() & clr::kGenericMethod) != 0) {
            clr::read_compressed(in_);
        }
        const uint32_t count = clr::read_compressed(in_);
        type();
        return "(" + types(count) + ")";
    }

private:
    std::string types(uint32_t count) {
        std::string text;
        for (uint32_t index = 0; index < count && in_.ok(); ++index) {
            text += (index == 0 ? "" : ", ") + type();
        }
        return text;
    }

    std::string named_type() {
        const uint32_t coded = clr::read_compressed(in_);
        const auto names = nested_names(
            *metadata_, clr::make_token(coded % 4 == 0 ? clr::Table::TypeDef : clr::Table::TypeRef,
                                        clr::row_of(coded / 4)));
        const std::string name = names.empty() ? "?" : names.back();
        const std::string own = name.substr(clr::namespace_size(name));
        return name == "System.Decimal" ? "decimal" : own.substr(0, own.find('`'));
    }

    std::string type_parameter(uint32_t owner) {
        clr::Name name;
        clr::TableNames(*metadata_).generic_parameter(owner, clr::read_compressed(in_), name);
        return std::string(name.view());
    }

    // The signature's size bounds the depth.
    std::string type() {
        namespace element = clr::element;
        static const auto kElementNames =
            split("? void bool char sbyte byte short ushort int uint long ulong float double "
                  "string ? ? ? ? ? ? ? TypedReference ? nint nuint ? ? object",
                  ' ');
        switch (const uint8_t kind = in_.byte()) {
        case element::Pointer:
            return type() + "*";
        case element::Reference:
            return "ref " + type();
        case element::Vector:
            return type() + "[]";
        case element::ValueType:
        case element::Class:
            return named_type();
        case element::TypeParameter:
            return type_parameter(type_);
        case element::MethodParameter:
            return type_parameter(method_);
        case element::RequiredModifier:
        case element::OptionalModifier:
            clr::read_compressed(in_);
            return type();
        case element::FunctionPointer:
            return "delegate*" + parameters();
        case element::Array:
        case element::Instantiation: {
            const std::string base = type();
            const std::string rest =
                kind == element::Array ? array_shape(in_) : types(clr::read_compressed(in_));
            return kind == element::Array ? base + rest
                   : base == "Nullable"   ? rest + "?"
                                          : base + "<" + rest + ">";
        }
        default:
            return kElementNames[kind < kElementNames.size() ? kind : 0];
        }
    }

    const clr::Metadata* metadata_;
    uint32_t type_;
    uint32_t method_;
    ByteReader in_;
};

// Its attribute for async methods and iterators names the state machine.
bool has_state_machine(Memory& memory, const clr::Metadata& metadata, uint32_t row,
                       std::string_view machine) {
    constexpr auto kAttributes = clr::Table::CustomAttribute;
    const uint32_t parent = row << 5U;
    for (uint32_t at = metadata.rows_below(kAttributes, 0, parent) + 1;
         at <= metadata.rows(kAttributes) && metadata.cell(kAttributes, at, 0) == parent; ++at) {
        if (contains(text_of(blob_bytes(memory, metadata, metadata.cell(kAttributes, at, 2),
                                        kLongestBlob)),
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
    const auto signature =
        blob_bytes(memory, metadata, metadata.cell(clr::Table::MethodDef, clr::row_of(method), 4),
                   kLongestBlob);
    return ParameterSpeller(metadata, type, method, signature).parameters();
}

} // namespace clrscope::symbols
