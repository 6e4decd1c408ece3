#include "agent/managed_objects.h"

#include "clr/generated_names.h"

namespace clrscope::agent {
namespace {

using clr::Table;

bool is_named(const clr::Metadata& metadata, uint32_t field_row, std::string_view names) {
    clr::Name name;
    metadata.string(metadata.cell(Table::Field, field_row, 1), name);
    const size_t bar = std::min(names.find('|'), names.size());
    return !name.empty() && (name.view() == clr::part_of(names, 0, bar) ||
                             name.view() == clr::part_of(names, bar + 1));
}

} // namespace

bool ManagedObjects::begin() {
    calm_ = suspensions_->calm();
    complete_ = calm_.has_value();
    return complete_;
}

clr::ModuleId ManagedObjects::core_library() {
    if (core_library_ == 0) {
        runtime_.modules(modules_);
        core_library_ = modules_.empty() ? 0 : modules_[0];
    }
    return core_library_;
}

clr::ModuleId ManagedObjects::module_named(std::string_view file) {
    runtime_.modules(modules_);
    const clr::ModuleId* found = std::ranges::find_if(modules_, [&](clr::ModuleId module) {
        clr::Path path;
        const auto info = runtime_.module_info(module, &path);
        return info && (info->flags & clr::ModuleInfo::kCollectible) == 0 &&
               base_name(path.view()) == file;
    });
    return found != modules_.end() ? *found : 0;
}

void ManagedObjects::find_tokens(clr::ModuleId module, Static& where) {
    where.method_token = clr::make_token(Table::MethodDef, 0);
    const clr::Metadata* metadata = assemblies().metadata_of(module);
    clr::Name name;
    for (uint32_t type = 1; metadata != nullptr && type <= metadata->rows(Table::TypeDef); ++type) {
        clr::TableNames(*metadata).type(clr::make_token(Table::TypeDef, type), name);
        if (name.view() != where.type) {
            continue;
        }
        for (auto [row, end] = metadata->members(type, Table::Field); row < end; ++row) {
            if (is_named(*metadata, row, where.field)) {
                where.field_token = clr::make_token(Table::Field, row);
                where.method_token += metadata->members(type, Table::MethodDef).first;
                return;
            }
        }
    }
}

Address ManagedObjects::reference(clr::ModuleId module, Static& where) {
    if (module == 0) {
        return 0;
    }
    if (where.method_token == 0) {
        find_tokens(module, where);
    }
    complete_ = complete_ && where.field_token != 0;
    // Asking for the class itself would load it, which only a managed thread may do.
    const clr::ClassId type = complete_ ? runtime_.loaded_owner(module, where.method_token) : 0;
    const Address slot = type != 0 ? runtime_.static_address(module, type, where.field_token) : 0;
    return slot != 0 ? read<Address>(slot) : 0;
}

size_t ManagedObjects::offset_of(Address object, std::string_view field) {
    const auto type = read<clr::ClassId>(object);
    const uint64_t key = type ^ (address_of(field.data()) << 40U);
    if (const size_t* known = offsets_.find(key)) {
        return *known;
    }
    // The runtime would follow any pointer that it is given.
    const size_t offset = is_valid() && clr::layout::is_method_table(resolver_->memory(), type)
                              ? find_offset(type, field)
                              : 0;
    complete_ = complete_ && offset != 0 && offsets_.put(key, offset);
    return offset;
}

size_t ManagedObjects::find_offset(clr::ClassId type, std::string_view field) {
    // A derived class can use the name again, so the one nearest to the root is meant.
    size_t offset = 0;
    while (const auto info = type != 0 ? runtime_.class_info(type) : std::nullopt) {
        runtime_.own_fields(type, fields_);
        const clr::Metadata* metadata = assemblies().metadata_of(info->module);
        for (const clr::FieldOffset& each : fields_) {
            if (metadata != nullptr && is_named(*metadata, clr::row_of(each.field), field)) {
                offset = each.offset;
            }
        }
        type = info->parent;
    }
    return offset;
}

Address ManagedObjects::weak_target(Address weak_reference) {
    const Address handle = reference(weak_reference, "_taggedHandle") & ~clr::layout::kHandleFlags;
    return handle != 0 ? read<Address>(handle) : 0;
}

ShortText<255> ManagedObjects::text(Address string) {
    std::array<char16_t, 255> units{};
    const size_t count = std::min<size_t>(length(string), units.size());
    complete_ = complete_ && resolver_->memory().read(string + clr::layout::kCharacters,
                                                      units.data(), count * sizeof(char16_t));
    ShortText<255> text;
    text.append_utf16({units.data(), count});
    return text;
}

} // namespace clrscope::agent
