#pragma once

#include "os/windows_pdb.h"
#include "symbols/frame.h"

namespace clrscope::symbols {

// The functions of one file of Windows, from its PDB.
class WindowsSymbols {
public:
    // False unless it is the PDB of that module.
    bool add_file(const Fd& file, const Module& module);
    // In its place, from the library itself. It has the names of only a few functions.
    void add_exports(Fd library, const Module& module);

    // Of the function that holds this place in the image, and without its module. Precompiled code
    // gets the name that C# has for it.
    std::optional<Function> function_at(uint64_t offset) const;

private:
    std::vector<os::PdbFunction> functions_; // by their start
    bool is_precompiled_ = false;
};

} // namespace clrscope::symbols
