#pragma once

#include "base/fd.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace clrscope::os {

struct PdbFunction {
    uint32_t start = 0; // from the start of the image
    uint32_t end = 0;   // zero for a public symbol, which has no size
    std::string name;   // without its parameters, if it is of C++
};

// In any order, and with a row without a name at the end of each section. Nothing unless the file
// is a Windows PDB with this GUID and age. Its reader runs apart, as it trusts the file.
std::optional<std::vector<PdbFunction>> read_windows_pdb(const Fd& file, const std::string& id);

} // namespace clrscope::os
