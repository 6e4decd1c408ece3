// A DynamicMethod has no metadata. Its tokens are places in a list of managed objects.

#include "inspect/dump/inspector.h"
#include "support/text.h"
#include "symbols/metadata_text.h"

#include <fmt/format.h>

namespace clrscope::inspect {
namespace {

using symbols::IlOperand;
using symbols::IlToken;
using symbols::MetadataText;

std::string name_of_type(Dac& dac, const Object& type) {
    const std::string name = dac.type_name(type.pointer(bcl::kTypeTable));
    return name.empty() ? "?" : name;
}

IlToken token_of_dynamic(Dac& dac, const Object& method) {
    std::vector<std::string> parameters;
    for (const Object& type : method[bcl::kMethodParameters].items()) {
        parameters.push_back(name_of_type(dac, type));
    }
    const std::string result = name_of_type(dac, method[bcl::kMethodResult]);
    return {IlOperand::Method,
            fmt::format("{} {}({})", result, method[bcl::kMethodName].text(),
                        fmt::join(parameters, ", ")),
            symbols::CallShape{static_cast<uint32_t>(parameters.size()), false,
                               result != "System.Void"}};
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
        return {IlOperand::Type, name_of_type(dac, item[bcl::kHandleType])};
    }
    if (const Object method =
            item.is(bcl::kDynamicMethodType) ? item : item[bcl::kWrappedDynamicMethod]) {
        return token_of_dynamic(dac, method);
    }
    if (const Object method = bcl::first_of(item, bcl::kWaysToMethod)) {
        return method_token(dac, bcl::description_in(method));
    }
    const Object field = bcl::first_of(item, bcl::kWaysToField);
    return field ? field_token(dac, bcl::description_in(field)) : IlToken{IlOperand::Member};
}

} // namespace

process::MethodIl read_dynamic_il(Inspector& inspector, const Object& resolver) {
    Dac& dac = inspector.dac;
    process::MethodIl method;
    method.source = process::IlSource::Dynamic;
    method.method.kind = process::FrameKind::Managed;
    method.method.name = "DynamicClass." + resolver[bcl::kResolverMethod][bcl::kMethodName].text();
    const IlToken own = token_of_dynamic(dac, resolver[bcl::kResolverMethod]);
    method.signature = own.text;
    const auto locals = MetadataText::loose_locals(
        resolver[bcl::kResolverLocals].bytes(), [&](Address type) { return dac.type_name(type); });
    method.locals = locals.value_or(std::vector<std::string>());
    const Object tokens = resolver[bcl::kResolverScope][bcl::kScopeTokens][bcl::kListItems];
    const auto code = resolver[bcl::kResolverCode].bytes();
    const auto clauses = bcl::clauses_of(resolver);
    method.listing = symbols::list_il(
        {code, clauses, own.shape, locals ? std::optional(locals->size()) : std::nullopt,
         [&](uint32_t token) { return token_of(dac, tokens.item(clr::row_of(token))); }});
    return method;
}

std::vector<Object> find_dynamic_methods(Inspector& inspector, const std::string& pattern) {
    std::vector<Object> found;
    inspector.for_each(
        [](const Object::Class& type) { return type.is(bcl::kResolverType); },
        [&](const Object& resolver) {
            const std::string name = resolver[bcl::kResolverMethod][bcl::kMethodName].text();
            if (matches_glob(pattern, name) || matches_glob(pattern, "DynamicClass." + name)) {
                found.push_back(resolver);
            }
        });
    return found;
}

} // namespace clrscope::inspect
