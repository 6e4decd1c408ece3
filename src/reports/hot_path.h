#pragma once

#include "formats/output.h"
#include "profile/analysis.h"

namespace clrscope::reports {

// Recursion and long runs of frames that are not the user's are folded.
void write_hot_path(const profile::Analysis& analysis, formats::Output& out);

} // namespace clrscope::reports
