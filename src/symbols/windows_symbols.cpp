#include "symbols/windows_symbols.h"

#include "clr/pe_image.h"
#include "os/files.h"
#include "support/text.h"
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

void WindowsSymbols::add_exports(Fd library, const Module& module) {
    // A function without an entry in the table of functions, such as the code of a system call, has
    // no known size.
    constexpr uint32_t kSmallFunction = 32;
    os::FileMemory file(std::move(library));
    const auto image = clr::PeImage::open(file, 0, clr::PeImage::Layout::File);
    if (const auto pdb = image ? image->windows_pdb_reference() : std::nullopt;
        !image || module.id != (pdb ? to_hex(pdb->id) : "")) {
        return;
    }
    const clr::Region table = image->runtime_functions().value_or(clr::Region{});
    std::vector<std::array<uint32_t, 3>> entries(
        std::min<uint64_t>(table.size, os::size_of(file.file())) / sizeof entries[0]);
    file.read(table.address, entries.data(), entries.size() * sizeof entries[0]);
    image->for_each_export([&](std::string_view name, uint32_t start) {
        const auto next =
            std::ranges::lower_bound(entries, start, {}, [](const auto& each) { return each[0]; });
        const uint32_t end = next == entries.end() ? start + kSmallFunction
                             : (*next)[0] == start ? (*next)[1]
                                                   : std::min(start + kSmallFunction, (*next)[0]);
        functions_.push_back({start, end, std::string(name)});
    });
    // Of those at one address, the last is found.
    std::ranges::sort(functions_, [](const os::PdbFunction& one, const os::PdbFunction& other) {
        return std::tie(one.start, other.name) < std::tie(other.start, one.name);
    });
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
