#include "agent/managed_objects.h"

#include "clr/bcl/diagnostics.h"

namespace clrscope::agent {

using clr::Table;

bool ManagedObjects::begin() {
    epoch_ = suspensions_->running_epoch();
    complete_ = epoch_.has_value();
    return complete_;
}

ManagedObjects::Object ManagedObjects::if_object_in(Address place) {
    Memory& memory = resolver_->memory();
    const Address object = place != 0 ? memory.get<Address>(place).value_or(0) : 0;
    const Address type = object != 0 ? memory.get<Address>(object).value_or(0) : 0;
    return {this, clr::layout::is_method_table(memory, type) ? object : 0};
}

clr::ModuleId ManagedObjects::module_named(std::string_view file) {
    runtime_.modules(modules_);
    const clr::ModuleId* found = std::ranges::find_if(modules_, [&](clr::ModuleId module) {
        clr::Path path;
        const auto info = runtime_.module_info(module, &path);
        return info && !info->has(clr::ModuleInfo::kCollectible) && base_name(path.view()) == file;
    });
    return found != modules_.end() ? *found : 0;
}

ManagedObjects::StaticTokens ManagedObjects::find_tokens(clr::ModuleId module,
                                                         const bcl::Static& where) {
    const clr::Metadata* metadata = assemblies().metadata_of(module);
    clr::Name name;
    for (uint32_t row = 1; metadata != nullptr && row <= metadata->rows(Table::TypeDef); ++row) {
        const clr::Token type = clr::make_token(Table::TypeDef, row);
        const bool is_nested = clr::TableNames(*metadata).type(type, name) != 0;
        if (name.view() != clr::part_of(where.type, is_nested ? where.type.rfind('.') + 1 : 0)) {
            continue;
        }
        for (const std::string_view each : {where.field, where.new_field}) {
            if (const clr::Token field =
                    each.empty() ? 0 : metadata->find_member(type, Table::Field, each)) {
                return {field, clr::make_token(Table::MethodDef,
                                               metadata->members(row, Table::MethodDef).first)};
            }
        }
    }
    return {};
}

ManagedObjects::Object ManagedObjects::static_field(const bcl::Static& where) {
    if (core_library_ == 0) {
        runtime_.modules(modules_);
        core_library_ = modules_.empty() ? 0 : modules_[0];
    }
    return static_field(where, core_library_);
}

ManagedObjects::Object ManagedObjects::static_field(const bcl::Static& where,
                                                    clr::ModuleId module) {
    if (module == 0) {
        return in(0);
    }
    const StaticTokens* known = statics_.find(address_of(&where));
    const StaticTokens tokens = known != nullptr ? *known : find_tokens(module, where);
    complete_ = statics_.put(address_of(&where), tokens) && complete_ && tokens.field != 0;
    // Asking for the class itself would load it, which only a managed thread may do.
    const clr::ClassId type = complete_ ? runtime_.loaded_owner(module, tokens.method) : 0;
    return in(type != 0 ? runtime_.static_address(module, type, tokens.field) : 0);
}

size_t ManagedObjects::offset_of(Address object, std::string_view field, bool is_required) {
    const auto type = read<clr::ClassId>(object);
    const uint64_t key = type ^ (address_of(field.data()) << 40U);
    if (const size_t* known = offsets_.find(key)) {
        return *known;
    }
    // The runtime would follow any pointer that it is given.
    const bool is_class = is_valid() && clr::layout::is_method_table(resolver_->memory(), type);
    // A derived class can use the name again, so the one nearest to the root is meant.
    size_t offset = 0;
    assemblies().for_each_field(is_class ? type : 0, [&](std::string_view name, uint32_t place) {
        offset = name == field ? place : offset;
    });
    complete_ = is_class && (offset != 0 || !is_required) && offsets_.put(key, offset);
    return offset;
}

ManagedObjects::Object ManagedObjects::Object::weak_target() const {
    return all->in(value<Address>(bcl::kWeakHandle) & ~clr::layout::kHandleFlags);
}

ShortText<255> ManagedObjects::Object::text() const {
    std::array<char16_t, 255> units{};
    const size_t count = std::min<size_t>(length(), units.size());
    all->complete_ =
        all->complete_ && all->resolver_->memory().read(address + clr::layout::kCharacters,
                                                        units.data(), count * sizeof(char16_t));
    return ShortText<255>().append_utf16({units.data(), count});
}

} // namespace clrscope::agent
