#pragma once

#include "symbols/assembly_file.h"
#include "symbols/elf_symbols.h"
#include "symbols/portable_pdb.h"
#include "symbols/runtime_functions.h"
#include "symbols/symbol_server.h"
#include "symbols/symbol_sources.h"
#include "symbols/windows_symbols.h"

#include <functional>

namespace clrscope::symbols {

// Finds and keeps the symbols of modules. A file is used only if its id is the module's.
class SymbolStore {
public:
    explicit SymbolStore(SymbolSources sources);

    // A file that is in no folder. It is opened only if one of this name is looked for.
    void offer(const std::string& name, std::function<Fd()> open);

    const WindowsSymbols& of_windows(const Module& module);
    // `root` is where the module's own path leads.
    const ElfSymbols& native(const Module& module, const os::FileRoot& root);
    // In a library of a process on this system.
    std::optional<std::string> native_name(const Module& module, const os::FileRoot& root,
                                           uint64_t offset);
    // Empty for a library that does not hold the runtime.
    const RuntimeFunctions& runtime(const Module& module, const os::FileRoot& root);
    PortablePdb* pdb(const Module& module, const os::FileRoot& root);
    AssemblyFile* assembly(const std::string& path, const std::string& mvid,
                           const os::FileRoot& root);

private:
    struct Wanted {
        std::vector<std::string> keys;  // on a server, and in folders laid out like one
        std::vector<std::string> names; // anywhere in the user's folders
        std::string checksum = {};
    };
    using Accept = std::function<bool(const Fd&)>;

    bool search(const Wanted& wanted, const Accept& accept);
    const std::multimap<std::string, std::string>& files_by_name();

    std::vector<std::string> folders_;
    std::optional<SymbolServer> server_;
    std::optional<std::multimap<std::string, std::string>> files_by_name_;
    std::multimap<std::string, std::function<Fd()>> offered_;
    std::map<std::string, WindowsSymbols> of_windows_;
    std::map<Module, WindowsSymbols> exports_;
    std::map<Module, ElfSymbols> native_;
    std::map<Module, std::shared_ptr<const RuntimeFunctions>> runtimes_;
    std::map<std::string, std::unique_ptr<PortablePdb>> pdbs_;
    std::map<std::string, std::unique_ptr<AssemblyFile>> assemblies_;
};

} // namespace clrscope::symbols
