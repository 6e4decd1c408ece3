#pragma once

#include "symbols/assembly_file.h"
#include "symbols/frame.h"

namespace clrscope::symbols {

// For a trace, which has no IL: the assemblies that are on this machine where the trace says.
class LocalAssemblies {
public:
    // Null unless the file belongs to the module's PDB.
    AssemblyCode* code_of(const Module& module);
    Assemblies& all() { return all_; }

private:
    std::map<Module, std::unique_ptr<AssemblyFile>> files_;
    Assemblies all_;
};

} // namespace clrscope::symbols
