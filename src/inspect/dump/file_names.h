#pragma once

#include "os/files.h"
#include "process/dump.h"
#include "symbols/symbol_sources.h"

namespace clrscope::inspect {

// Names the native frames, and gives every frame its source line. `root` is where the paths of the
// modules lead.
void add_names_from_files(process::Dump& dump, const os::FileRoot& root,
                          symbols::SymbolSources sources);

} // namespace clrscope::inspect
