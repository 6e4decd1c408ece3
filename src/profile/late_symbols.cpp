#include "profile/late_symbols.h"

#include "support/text.h"
#include "symbols/symbol_store.h"

namespace clrscope::profile {
namespace {

// Adds rows to a table, but none twice.
template <class Id, class Row> class Rows {
public:
    explicit Rows(Table<Id, Row>& table) : table_(&table) {
        table.for_each([&](Id id, const Row& row) { ids_.emplace(row, id); });
    }

    Id id_of(const Row& row) {
        const auto found = ids_.find(row);
        return found != ids_.end() ? found->second : ids_[row] = table_->add(row);
    }

private:
    Table<Id, Row>* table_;
    std::map<Row, Id> ids_;
};

std::optional<symbols::Function> native_function(const std::optional<std::string>& name) {
    return name ? std::optional(symbols::Function{*name, FunctionKind::Native, nullptr})
                : std::nullopt;
}

// `function_for(module, offset)` gives one or nothing.
template <class FunctionFor>
void rename_nameless(Profile& profile, const FunctionFor& function_for) {
    Rows functions(profile.functions);
    for (Location& location : profile.locations) {
        FunctionId& function = location.frames[0].function;
        const ModuleId module = profile.functions[function].module;
        if (profile.functions[function].kind != FunctionKind::Nameless) {
            continue;
        }
        if (const auto own = function_for(profile.modules[module], location.offset)) {
            function = functions.id_of(
                {own->name, own->kind, module, own->namespace_length, own->qualified});
        }
    }
}

} // namespace

void add_symbols(Profile& profile, symbols::SymbolStore& store) {
    const os::FileRoot root;
    rename_nameless(profile, [&](const Module& module, uint64_t offset) {
        if (module.has_windows_pdb()) {
            return store.of_windows(module).function_at(offset);
        }
        // Without a build id, a file at the same path on this machine may be another library.
        return native_function(module.id.empty() ? std::nullopt
                                                 : store.native(module, root).name_at(offset));
    });
    Rows files(profile.files);
    for (Location& location : profile.locations) {
        for (Frame& frame : location.frames) {
            const Module& module = profile.modules[profile.functions[frame.function].module];
            const bool wanted = module.kind == ModuleKind::Managed && frame.file == FileId::None;
            symbols::PortablePdb* pdb = wanted ? store.pdb(module, root) : nullptr;
            const auto source =
                pdb != nullptr ? pdb->line_at(frame.token, frame.il_offset) : symbols::SourceLine{};
            if (source.file != nullptr) {
                frame.file = files.id_of(*source.file);
                frame.line = source.line;
            }
        }
    }
}

void show_addresses(Profile& profile) {
    rename_nameless(profile, [](const Module& module, uint64_t offset) {
        return native_function(fmt::format("{}+{:#x}", base_name(module.path), offset));
    });
}

} // namespace clrscope::profile
