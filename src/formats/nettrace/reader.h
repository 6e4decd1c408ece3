#pragma once

#include "formats/input.h"
#include "formats/read_options.h"
#include "profile/profile.h"

namespace clrscope::formats {

// A trace that was cut short gives all its whole events, and is marked as not complete.
profile::Profile read_nettrace(Input& input, const ReadOptions& options);

} // namespace clrscope::formats
