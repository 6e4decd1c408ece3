#include "clr/names.h"
#include "runtime/dac/dac.h"
#include "symbols/reflection_names.h"

#include <fmt/format.h>

namespace clrscope::runtime {

constexpr unsigned kDeepestPart = 16;

std::string Dac::type_name(Address method_table, unsigned depth) {
    const std::string name = reflection_name(method_table);
    if (name.empty() || name == "<Unloaded Type>") {
        return depth < kDeepestPart ? name_from_parts(method_table, depth + 1) : "";
    }
    const auto parsed = symbols::parse_reflection_name(name);
    return parsed ? symbols::csharp_name(*parsed) : name;
}

symbols::Spellings Dac::spellings_of(Address method_table) {
    const auto parsed = symbols::parse_reflection_name(reflection_name(method_table));
    if (!parsed || parsed->names == std::vector<std::string>{"<Unloaded Type>"}) {
        const std::string name = type_name(method_table);
        return {name, name, ""};
    }
    const auto type = type_data(method_table);
    const clr::Metadata* metadata = type ? metadata_of(type->module) : nullptr;
    return {symbols::csharp_name(*parsed), symbols::csharp_name(*parsed, symbols::Spelt::Qualified),
            metadata != nullptr ? metadata->module_name().c_str() : ""};
}

// The DAC cannot read the metadata of emitted code, and then gives up on the whole name.
std::string Dac::name_from_parts(Address method_table, unsigned depth) {
    const auto table = memory_.get<clr::layout::MethodTable>(method_table);
    const auto type = type_data(method_table);
    const auto module = type ? module_data(type->module) : std::nullopt;
    if (!table || !type || !module) {
        return "";
    }
    if (type->item_size != 0) {
        const std::string item = type_name(table->item_type, depth);
        return item.empty() ? "" : item + "[]";
    }
    if (module->is_emitted != 0) {
        const std::string base = type_name(type->parent, depth);
        return base.empty() || base == "System.Object" ? "[emitted type]"
                                                       : fmt::format("[emitted type : {}]", base);
    }
    const clr::Metadata* metadata = metadata_of(type->module);
    return metadata != nullptr && metadata->has(type->token)
               ? symbols::csharp_name(
                     symbols::RawType{symbols::nested_names(*metadata, type->token), {}})
               : "";
}

const clr::Metadata* Dac::metadata_of(Address module) {
    const auto [entry, is_new] = metadata_.try_emplace(module);
    std::optional<clr::Metadata>& metadata = entry->second;
    if (const auto data = is_new ? module_data(module) : std::nullopt) {
        metadata = clr::Metadata::open(
            memory_, {data->metadata, static_cast<uint32_t>(data->metadata_size)});
    }
    return metadata ? &*metadata : nullptr;
}

std::string Dac::field_name(const abi::FieldDescData& field) {
    const clr::Metadata* metadata = metadata_of(field.module);
    return metadata != nullptr
               ? std::string(clr::source_field_name(metadata->name_of(field.token).view()))
               : "";
}

// By its text alone. Its other data leads to versions of its code, which the runtime adds at any
// moment, and which a forked copy then knows only by half.
std::string Dac::method_name(Address method) {
    constexpr size_t kGetMethodDescName = 22;
    const auto [entry, is_new] = method_names_.try_emplace(method);
    if (is_new) {
        entry->second = symbols::method_from_reflection(text(kGetMethodDescName, method));
    }
    return entry->second;
}

} // namespace clrscope::runtime
