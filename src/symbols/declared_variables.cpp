#include "symbols/declared_variables.h"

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

class VariableSpeller {
public:
    VariableSpeller(const clr::Metadata& metadata, uint32_t method, Bytes signature)
        : metadata_(&metadata), method_(method), in_(signature) {
        clr::Name name;
        type_ = clr::TableNames(metadata).method(method, name);
    }

    // Of a method, without its result, or else of locals.
    std::vector<DeclaredVariable> variables() {
        constexpr uint8_t kHasThis = 0x20;
        const uint8_t flags = in_.byte();
        if ((flags & clr::kGenericMethod) != 0) {
            clr::read_compressed(in_);
        }
        uint32_t count = clr::read_compressed(in_);
        if (flags != clr::kLocals) {
            type();
        }
        std::vector<DeclaredVariable> all((flags & kHasThis) != 0 ? 1 : 0, {"this", ""});
        for (; count > 0 && in_.ok(); --count) {
            all.push_back(shape_at(in_));
            all.back().type = type();
        }
        return all;
    }

private:
    DeclaredVariable shape_at(ByteReader in) const {
        namespace element = clr::element;
        DeclaredVariable variable;
        uint8_t next = in.byte();
        for (; next == element::Reference || next == element::Pinned ||
               next == element::RequiredModifier || next == element::OptionalModifier;
             next = in.byte()) {
            variable.is_by_reference = variable.is_by_reference || next == element::Reference;
            if (next == element::RequiredModifier || next == element::OptionalModifier) {
                clr::read_compressed(in);
            }
        }
        variable.element = next == element::Instantiation ? in.byte() : next;
        if (variable.element == element::ValueType) {
            variable.struct_names = names_at(in);
        }
        return variable;
    }

    std::vector<std::string> names_at(ByteReader& in) const {
        const uint32_t coded = clr::read_compressed(in);
        return nested_names(
            *metadata_, clr::make_token(coded % 4 == 0 ? clr::Table::TypeDef : clr::Table::TypeRef,
                                        clr::row_of(coded / 4)));
    }

    std::string types(uint32_t count) {
        std::string text;
        for (uint32_t index = 0; index < count && in_.ok(); ++index) {
            text += (index == 0 ? "" : ", ") + type();
        }
        return text;
    }

    std::string named_type() {
        const auto names = names_at(in_);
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
        case element::Pinned:
            return type();
        case element::FunctionPointer: {
            std::vector<std::string> parameters;
            std::ranges::transform(variables(), std::back_inserter(parameters),
                                   &DeclaredVariable::type);
            return fmt::format("delegate*({})", fmt::join(parameters, ", "));
        }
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
    uint32_t type_ = 0;
    uint32_t method_;
    ByteReader in_;
};

} // namespace

std::vector<DeclaredVariable> arguments_of(Memory& memory, const clr::Metadata& metadata,
                                           uint32_t method) {
    using clr::Table;
    constexpr size_t kSignature = 4, kFirstParameter = 5;
    const uint32_t row = clr::row_of(method);
    const auto signature = blob_bytes(
        memory, metadata, metadata.cell(Table::MethodDef, row, kSignature), kLongestBlob);
    std::vector<DeclaredVariable> all = VariableSpeller(metadata, method, signature).variables();
    const size_t first = !all.empty() && !all[0].name.empty() ? 1 : 0;
    const uint32_t start = metadata.cell(Table::MethodDef, row, kFirstParameter);
    const uint32_t end = row < metadata.rows(Table::MethodDef)
                             ? metadata.cell(Table::MethodDef, row + 1, kFirstParameter)
                             : metadata.rows(Table::Param) + 1;
    // Each has its number from one on. Zero is the result.
    for (uint32_t at = start; at < end && at - start <= all.size(); ++at) {
        if (const size_t number = metadata.cell(Table::Param, at, 1);
            number != 0 && first + number <= all.size()) {
            clr::Name name;
            metadata.string(metadata.cell(Table::Param, at, 2), name);
            all[first + number - 1].name = name.view();
        }
    }
    return all;
}

std::vector<DeclaredVariable> locals_of(Memory& memory, const clr::Metadata& metadata,
                                        uint32_t method, uint32_t signature) {
    const auto bytes = blob_bytes(
        memory, metadata, metadata.cell(clr::Table::StandAloneSig, clr::row_of(signature), 0),
        kLongestBlob);
    return signature != 0 ? VariableSpeller(metadata, method, bytes).variables()
                          : std::vector<DeclaredVariable>();
}

} // namespace clrscope::symbols
