#include "formats/frame_names.h"

#include "support/text.h"
#include "symbols/reflection_names.h"

namespace clrscope::formats {
namespace {

using namespace profile;
constexpr size_t kNone = std::string_view::npos;

struct Spelled {
    std::string_view assembly;
    symbols::RawMethod method;
};

std::optional<Spelled> from_perf_map(std::string_view text) {
    const size_t colons = text.find("::");
    const size_t close = text.substr(0, colons).rfind("] ");
    const size_t open = text.substr(0, close).rfind('[');
    if (colons == kNone || close == kNone || open == kNone || text.find('(', colons) == kNone) {
        return std::nullopt;
    }
    const std::string_view name = text.substr(colons + 2);
    return Spelled{text.substr(open + 1, close - open - 1),
                   symbols::raw_method(text.substr(close + 2, colons - close - 2),
                                       name.substr(0, name.find('(')))};
}

std::optional<Spelled> from_trace_event(std::string_view text) {
    const size_t bang = text.find('!');
    if (bang == kNone || !text.ends_with(')') || contains(text, "::") ||
        contains(text.substr(0, bang), " ")) {
        return std::nullopt;
    }
    auto method = symbols::parse_reflection_method(text.substr(bang + 1));
    std::string_view assembly = text.substr(0, bang);
    assembly.remove_suffix(assembly.ends_with(".il") ? 3 : 0);
    return method ? std::optional(Spelled{assembly, std::move(*method)}) : std::nullopt;
}

FunctionKind kind_of(std::string_view text, std::string_view module) {
    if (text.starts_with("[stub] ")) {
        return FunctionKind::Stub;
    }
    if (text.starts_with("[dynamic] ")) {
        return FunctionKind::Dynamic;
    }
    if (text.starts_with('[')) {
        return FunctionKind::Marker;
    }
    if (text.ends_with("!?")) {
        return FunctionKind::Nameless;
    }
    const bool is_managed = module.empty() ? contains(text, ".") && !contains(text, "::")
                                           : module.ends_with(".dll") || module.ends_with(".exe");
    return is_managed ? FunctionKind::Managed : FunctionKind::Native;
}

} // namespace

Function function_from_text(ProfileBuilder& builder, std::string_view text,
                            const std::string& module_path) {
    auto spelled = from_perf_map(text);
    spelled = spelled ? std::move(spelled) : from_trace_event(text);
    if (spelled && spelled->method.owner.names == std::vector<std::string>{"dynamicClass"}) {
        const symbols::Function own = symbols::dynamic_function(spelled->method.name);
        return {own.name, own.kind};
    }
    if (spelled) {
        const std::string path =
            module_path.ends_with(".dll") ? module_path : fmt::format("{}.dll", spelled->assembly);
        return {symbols::csharp_name(spelled->method), FunctionKind::Managed,
                builder.module({ModuleKind::Managed, path, "", ""}),
                symbols::namespace_length(spelled->method),
                symbols::qualified_name(spelled->method)};
    }
    const FunctionKind kind = kind_of(text, module_path);
    return {
        text.empty() ? "?!?" : std::string(text), text.empty() ? FunctionKind::Nameless : kind,
        builder.module({kind == FunctionKind::Managed ? ModuleKind::Managed : ModuleKind::Native,
                        module_path, "", ""})};
}

} // namespace clrscope::formats
