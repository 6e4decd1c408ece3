#include "profile/renaming.h"

#include "os/parallel.h"
#include "support/text.h"
#include "symbols/distinct_names.h"
#include "symbols/symbol_store.h"

#include <absl/container/flat_hash_map.h>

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

// `name_for(module, offset)` gives a name or nothing.
template <class NameFor> void rename_nameless(Profile& profile, const NameFor& name_for) {
    Rows functions(profile.functions);
    for (Location& location : profile.locations) {
        FunctionId& function = location.frames[0].function;
        const ModuleId module = profile.functions[function].module;
        if (profile.functions[function].kind != FunctionKind::Nameless) {
            continue;
        }
        if (const std::optional<std::string> name =
                name_for(profile.modules[module], location.offset)) {
            function = functions.id_of({*name, FunctionKind::Native, module});
        }
    }
}

// A method is told from its namesake in another assembly by its module, but a type is only a name.
void tell_namesakes_apart(Profile& profile) {
    std::vector<symbols::Spellings> all;
    for (const Function& function : profile.functions) {
        all.push_back(
            {function.name, function.longest_name(),
             std::string(function.is_label() ? base_name(profile.modules[function.module].path)
                                             : "")});
    }
    std::vector<std::string> names = symbols::distinct_names(all);
    for (size_t index = 0; index < names.size(); ++index) {
        if (Function& function = profile.functions[static_cast<FunctionId>(index)];
            function.name != names[index]) {
            function.qualified = all[index].qualified;
            function.name = std::move(names[index]);
        }
    }
}

} // namespace

void add_symbols(Profile& profile, symbols::SymbolStore& store) {
    const os::FileRoot root;
    rename_nameless(profile, [&](const Module& module, uint64_t offset) {
        // Without a build id, a file at the same path on this machine may be another library.
        return module.id.empty() ? std::nullopt : store.native(module, root).name_at(offset);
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

Profile with_twins_merged(Profile profile) {
    tell_namesakes_apart(profile);
    std::map<std::tuple<std::string_view, std::string_view, FunctionKind>, FunctionId> firsts;
    Table<FunctionId, FunctionId> merged;
    profile.functions.for_each([&](FunctionId id, const Function& function) {
        const std::string_view module = base_name(profile.modules[function.module].path);
        merged.add(firsts.try_emplace({function.name, module, function.kind}, id).first->second);
    });
    for (Location& location : profile.locations) {
        for (Frame& frame : location.frames) {
            frame.function = merged[frame.function];
        }
    }
    for (Inlining& inlining : profile.inlinings) {
        inlining = {merged[inlining.caller], merged[inlining.callee], inlining.certain};
    }
    return profile;
}

void merge_equal_stacks(Profile& profile) {
    absl::flat_hash_map<std::pair<StackId, LocationId>, StackId> known;
    Table<StackId, Stack> stacks(1);
    Table<StackId, StackId> merged(profile.stacks.size());
    Table<StackId, Context> contexts;
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (Context context = profile.context_of(id); context != Context{}) {
            merged[id] = stacks.add({merged[stack.parent], stack.location});
            context.logical = merged[context.logical];
            contexts.grow_to(stacks.size());
            contexts[merged[id]] = context;
        } else if (id != StackId::Empty) {
            StackId& place = known[{merged[stack.parent], stack.location}];
            merged[id] = place = place != StackId::Empty
                                     ? place
                                     : stacks.add({merged[stack.parent], stack.location});
        }
    });
    if (stacks.size() == profile.stacks.size()) {
        return;
    }
    profile.stacks = std::move(stacks);
    profile.contexts = std::move(contexts);
    const auto renumber = [&](auto& rows) {
        for (auto& row : rows) {
            row.stack = merged[row.stack];
        }
    };
    for (auto& entry : profile.samples) {
        os::in_parallel(entry.second.size(),
                        [&](size_t block, size_t) { renumber(entry.second[block]); });
    }
    renumber(profile.allocations);
    renumber(profile.collections);
    renumber(profile.waits);
    renumber(profile.throws);
    for (Throw& each : profile.throws) {
        each.catcher = merged[each.catcher];
    }
}

void show_addresses(Profile& profile) {
    rename_nameless(profile, [](const Module& module, uint64_t offset) {
        return fmt::format("{}+{:#x}", base_name(module.path), offset);
    });
}

} // namespace clrscope::profile
