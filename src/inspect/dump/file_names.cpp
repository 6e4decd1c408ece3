#include "inspect/dump/dump_reader.h"

#include "base/short_text.h"
#include "symbols/dereferences.h"
#include "symbols/symbol_store.h"

namespace clrscope::inspect {
namespace {

using process::Frame;
using process::FrameKind;

symbols::PortablePdb* pdb_of(const process::Module& module, symbols::SymbolStore& store,
                             const os::FileRoot& root) {
    return store.pdb({symbols::ModuleKind::Managed, module.path, module.build_id, module.pdb_path},
                     root);
}

void name_locals(process::Dump& dump, symbols::SymbolStore& store, const os::FileRoot& root) {
    const auto names_at = [&](const Frame& frame) {
        const process::Module* module = dump.process.module(frame.module);
        const auto* pdb = module != nullptr ? pdb_of(*module, store, root) : nullptr;
        return pdb != nullptr ? pdb->local_names(frame.token, frame.il_offset)
                              : std::map<uint32_t, std::string>();
    };
    for (process::FrameVariables& own : dump.variables) {
        const Frame& frame = dump.process.thread(own.thread)->frames[own.frame];
        const auto names = names_at(frame);
        for (auto& [value, role, number] : own.variables) {
            if (const auto name = names.find(number);
                role == process::FrameVariable::Temporary && name != names.end()) {
                value.name = name->second;
                role = process::FrameVariable::Local;
            }
        }
    }
    process::for_each_exception(dump, [&](process::Exception& exception) {
        for (std::string& text : exception.null.expressions) {
            text = symbols::with_local_names(text, names_at(exception.trace[0]));
        }
    });
}

void look_up(Frame& frame, const process::Module& module, symbols::SymbolStore& store,
             const os::FileRoot& root) {
    using symbols::ModuleKind;
    if (frame.kind == FrameKind::Native && module.is_of_windows) {
        const auto function =
            store.of_windows({ModuleKind::Native, module.path, module.build_id, module.pdb_path})
                .function_at(frame.address - module.base);
        frame.is_nameless = !function;
        frame.name = function ? function->name : std::string(base_name(module.path)) + "!?";
    } else if (frame.kind == FrameKind::Native) {
        const auto& library =
            store.native({ModuleKind::Native, module.path, module.build_id, ""}, root);
        const auto name = library.name_at(frame.address - module.bias);
        frame.is_nameless = !name;
        frame.name = name.value_or(std::string(base_name(module.path)) + "!?");
        std::tie(frame.file, frame.line) = library.line_at(frame.address - module.bias);
    } else if (auto* pdb = pdb_of(module, store, root)) {
        const symbols::SourceLine source = pdb->line_at(frame.token, frame.il_offset);
        frame.file = source.file != nullptr ? source.file->path : "";
        frame.line = source.file != nullptr ? source.line : 0;
    }
}

} // namespace

void add_names_from_files(process::Dump& dump, const os::FileRoot& root,
                          symbols::SymbolSources sources) {
    symbols::SymbolStore store(std::move(sources));
    std::map<std::tuple<Address, Address, uint32_t, uint32_t>, const Frame*> done;
    process::for_each_frame(dump, [&](Frame& frame) {
        const process::Module* module = dump.process.module(frame.module);
        if (module == nullptr) {
            return;
        }
        const auto [entry, is_new] =
            done.try_emplace({frame.module, frame.address, frame.token, frame.il_offset}, &frame);
        if (is_new) {
            look_up(frame, *module, store, root);
            return;
        }
        const Frame& known = *entry->second;
        frame.name = frame.kind == FrameKind::Native ? known.name : frame.name;
        frame.is_nameless = known.is_nameless;
        frame.file = known.file;
        frame.line = known.line;
    });
    name_locals(dump, store, root);
}

} // namespace clrscope::inspect
