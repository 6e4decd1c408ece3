#pragma once

#include "process/dump.h"
#include "support/files.h"
#include "symbols/symbol_sources.h"

namespace clrscope::inspect {

// Names the native frames, and gives every frame its source line. `root` is where the paths of the
// modules lead.
void add_names_from_files(process::Dump& dump, const FileRoot& root,
                          symbols::SymbolSources sources);

} // namespace clrscope::inspect
