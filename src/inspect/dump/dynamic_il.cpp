// A DynamicMethod has no metadata. Its tokens are places in a list of managed objects.

#include "inspect/dump/il.h"
#include "support/text.h"
#include "symbols/metadata_text.h"

#include <fmt/format.h>

namespace clrscope::inspect {
namespace {

using symbols::IlOperand;
using symbols::IlToken;
using symbols::MetadataText;

constexpr std::string_view kDynamicMethod = "System.Reflection.Emit.DynamicMethod";

std::string name_of_type(Dac& dac, const Object& type) {
    const std::string name = dac.type_name(type.pointer("m_handle"));
    return name.empty() ? "?" : name;
}

IlToken token_of_dynamic(Dac& dac, const Object& method) {
    std::vector<std::string> parameters;
    for (const Object& type : method["_parameterTypes"].items()) {
        parameters.push_back(name_of_type(dac, type));
    }
    const std::string result = name_of_type(dac, method["_returnType"]);
    return {IlOperand::Method,
            fmt::format("{} {}({})", result, method["_name"].text(), fmt::join(parameters, ", ")),
            symbols::CallShape{static_cast<uint32_t>(parameters.size()), false,
                               result != "System.Void"}};
}

// Of a reflection object, or of the stub that stands for one.
Address description_in(const Object& member) {
    for (const auto* field :
         {"m_handle", "m_value.m_handle", "m_fieldHandle", "m_fieldHandle.m_handle"}) {
        if (member.has(field)) {
            return member.pointer(field);
        }
    }
    return 0;
}

IlToken token_of(Dac& dac, const Object& item) {
    if (!item) {
        return {};
    }
    if (item.is("System.String")) {
        return {IlOperand::String, symbols::quoted_literal(item.text())};
    }
    if (item.is("System.Byte[]")) {
        return MetadataText::loose_signature(item.bytes(),
                                             [&](Address type) { return dac.type_name(type); });
    }
    if (item.is("System.RuntimeTypeHandle")) {
        return {IlOperand::Type, name_of_type(dac, item["m_type"])};
    }
    if (item.is(kDynamicMethod) || item["m_dynamicMethod"]) {
        return token_of_dynamic(dac, item.is(kDynamicMethod) ? item : item["m_dynamicMethod"]);
    }
    for (const auto* field : {"m_value", "m_methodHandle.m_value", "m_method"}) {
        if (item[field]) {
            return method_token(dac, description_in(item[field]));
        }
    }
    const Object field = item["m_ptr"] ? item["m_ptr"] : item["m_fieldHandle.m_ptr"];
    return field ? field_token(dac, description_in(field)) : IlToken{IlOperand::Member};
}

std::vector<clr::Clause> clauses_of(const Object& resolver) {
    constexpr uint32_t kFinally = 2;
    std::vector<clr::Clause> clauses;
    for (const Object& block : resolver["m_exceptions"].items()) {
        const auto own = [&](std::string_view field) {
            return static_cast<uint32_t>(block.number(field));
        };
        for (uint64_t index = 0;
             index < std::min<uint64_t>(own("m_currentCatch"), block["m_type"].length()); ++index) {
            const auto of = [&](std::string_view array) {
                return static_cast<uint32_t>(block[array].item_number(index));
            };
            const uint32_t end = own(of("m_type") == kFinally ? "m_endFinally" : "m_endAddr");
            clauses.push_back({of("m_type"), own("m_startAddr"), end - own("m_startAddr"),
                               of("m_catchAddr"), of("m_catchEndAddr") - of("m_catchAddr"),
                               of("m_filterAddr")});
        }
    }
    return clauses;
}

} // namespace

process::MethodIl read_dynamic_il(Inspector& inspector, const Object& resolver) {
    Dac& dac = inspector.dac;
    process::MethodIl method;
    method.source = process::IlSource::Dynamic;
    method.method.kind = process::FrameKind::Managed;
    method.method.name = "DynamicClass." + resolver["m_method"]["_name"].text();
    const IlToken own = token_of_dynamic(dac, resolver["m_method"]);
    method.signature = own.text;
    const auto locals = MetadataText::loose_locals(
        resolver["m_localSignature"].bytes(), [&](Address type) { return dac.type_name(type); });
    method.locals = locals.value_or(std::vector<std::string>());
    const Object tokens = resolver["m_scope"]["m_tokens"]["_items"];
    const auto code = resolver["m_code"].bytes();
    const auto clauses = clauses_of(resolver);
    method.listing = symbols::list_il(
        {code, clauses, own.shape, locals ? std::optional(locals->size()) : std::nullopt,
         [&](uint32_t token) { return token_of(dac, tokens.item(clr::row_of(token))); }});
    return method;
}

std::vector<Object> find_dynamic_methods(Inspector& inspector, const std::string& pattern) {
    std::vector<Object> found;
    inspector.for_each(
        [](const Object::Class& type) { return type.is("System.Reflection.Emit.DynamicResolver"); },
        [&](const Object& resolver) {
            const std::string name = resolver["m_method"]["_name"].text();
            if (matches_glob(pattern, name) || matches_glob(pattern, "DynamicClass." + name)) {
                found.push_back(resolver);
            }
        });
    return found;
}

} // namespace clrscope::inspect
