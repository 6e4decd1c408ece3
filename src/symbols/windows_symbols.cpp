#include "symbols/windows_symbols.h"

#include "symbols/reflection_names.h"

#include <algorithm>

namespace clrscope::symbols {
namespace {

// NGen and crossgen write "Shop.Cart.Add(Int32)$##6000012". crossgen2 puts "[Shop]" before a type.
std::optional<RawMethod> precompiled_method(std::string_view name) {
    name = name.substr(0, name.rfind("$#"));
    name.remove_prefix(name.starts_with('[') ? name.find(']') + 1 : 0);
    return name.ends_with(')') ? parse_reflection_method(name)
                               : parse_reflection_method(std::string(name) + "()");
}

} // namespace

bool WindowsSymbols::add_file(const Fd& file, const Module& module) {
    auto read = os::read_windows_pdb(file, module.id);
    if (!read) {
        return false;
    }
    is_precompiled_ = module.kind == ModuleKind::Precompiled;
    // Of those at one address, the last is found: one that has a size, and the first by name.
    std::ranges::sort(*read, [](const os::PdbFunction& one, const os::PdbFunction& other) {
        return std::tuple(one.start, one.end, !one.name.empty(), std::string_view(other.name)) <
               std::tuple(other.start, other.end, !other.name.empty(), std::string_view(one.name));
    });
    functions_ = std::move(*read);
    return true;
}

std::optional<Function> WindowsSymbols::function_at(uint64_t offset) const {
    const auto after = std::ranges::upper_bound(functions_, offset, {}, &os::PdbFunction::start);
    if (after == functions_.begin()) {
        return std::nullopt;
    }
    const os::PdbFunction& own = *std::prev(after);
    if (own.name.empty() || (own.end != 0 && offset >= own.end)) {
        return std::nullopt;
    }
    if (const auto method = is_precompiled_ ? precompiled_method(own.name) : std::nullopt) {
        return Function{csharp_name(*method), FunctionKind::Managed, nullptr,
                        namespace_length(*method), qualified_name(*method)};
    }
    return Function{own.name, FunctionKind::Native, nullptr};
}

} // namespace clrscope::symbols
