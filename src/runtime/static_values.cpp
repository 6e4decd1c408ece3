#include "runtime/facts.h"

namespace clrscope::runtime {
namespace {

// Its bytes lie in the assembly: the compiler keeps the contents of arrays there.
bool is_constant_data(Dac& dac, const abi::FieldDescData& field) {
    constexpr uint32_t kHasRva = 0x100;
    const clr::Metadata* metadata = dac.metadata_of(field.module);
    return metadata != nullptr &&
           (metadata->cell(clr::Table::Field, clr::row_of(field.token), 0) & kHasRva) != 0;
}

bool has_initializer(Dac& dac, Address table) {
    const auto type = dac.type_data(table);
    const clr::Metadata* metadata = type ? dac.metadata_of(type->module) : nullptr;
    return type && metadata != nullptr &&
           metadata->find_member(type->token, clr::Table::MethodDef, ".cctor") != 0;
}

// One whose storage has not been allocated is zero.
heap::StaticField value_of(Dac& dac, const abi::FieldDescData& field, const StaticBases& bases) {
    using heap::FieldKind;
    heap::StaticField value{dac.field_name(field), kind_of(field), 0, enumeration_of(dac, field)};
    value.is_struct = value.kind == FieldKind::Opaque;
    value.kind = value.is_struct ? FieldKind::Reference : value.kind;
    const Address base = value.kind == FieldKind::Reference ? bases.references : bases.others;
    if ((base != 0 && !dac.memory().read(base + field.offset, &value.bits, size_of(value.kind))) ||
        (value.is_struct && value.bits == 0)) {
        value.kind = FieldKind::Opaque;
    }
    return value;
}

void add_statics(Dac& dac, Address table, std::span<const abi::FieldDescData> fields,
                 const ManagedThread* thread, std::vector<heap::Statics>& out) {
    const StaticBases bases = bases_of(dac, table, thread);
    const bool has_storage = bases.references != 0 || bases.others != 0;
    if (!has_storage && thread != nullptr) {
        return;
    }
    heap::Statics statics{dac.spellings_of(table), thread != nullptr ? thread->os_id : 0};
    // The shared form of a generic type never has any.
    if (!has_storage && statics.type.usual.find('<') != std::string::npos) {
        return;
    }
    const bool is_hidden = !has_storage && !dac.has_static_bases();
    statics.awaits_initializer =
        thread == nullptr && !is_hidden && !bases.is_initialized && has_initializer(dac, table);
    for (const abi::FieldDescData& field : fields) {
        heap::StaticField& value = statics.fields.emplace_back(value_of(dac, field, bases));
        value.kind = is_hidden ? heap::FieldKind::Opaque : value.kind;
    }
    out.push_back(std::move(statics));
}

} // namespace

std::vector<heap::Statics> read_static_values(Dac& dac, const std::vector<ManagedThread>& threads) {
    std::vector<heap::Statics> all;
    for (const Address table : find_method_tables(dac)) {
        std::vector<abi::FieldDescData> shared;
        std::vector<abi::FieldDescData> of_threads;
        for (const abi::FieldDescData& field : own_fields(dac, table, true)) {
            if (!is_constant_data(dac, field)) {
                (field.is_thread_static != 0 ? of_threads : shared).push_back(field);
            }
        }
        if (!shared.empty()) {
            add_statics(dac, table, shared, nullptr, all);
        }
        for (size_t index = 0; !of_threads.empty() && index < threads.size(); ++index) {
            add_statics(dac, table, of_threads, &threads[index], all);
        }
    }
    return all;
}

} // namespace clrscope::runtime
