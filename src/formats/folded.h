#pragma once

#include "formats/output.h"
#include "profile/analysis.h"

namespace clrscope::formats {

// "root;…;leaf WEIGHT", one stack a line.
void write_folded(const profile::Analysis& analysis, Output& out);

} // namespace clrscope::formats
