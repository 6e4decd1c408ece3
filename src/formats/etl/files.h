#pragma once

// The files that make up one trace.

#include "formats/archive.h"
#include "profile/profile.h"

namespace clrscope::formats::etl {

// Those that PerfView and Visual Studio write beside NAME.etl, such as NAME.kernel.etl.
std::vector<std::string> companions_of(const std::string& path);

// The entries that are .etl files.
std::vector<size_t> traces_in(const Archive& archive);

// From the PDBs in it.
void add_symbols_from(Archive& archive, profile::Profile& profile);

} // namespace clrscope::formats::etl
