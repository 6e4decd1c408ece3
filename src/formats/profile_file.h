#pragma once

#include "formats/read_options.h"
#include "profile/profile.h"

namespace clrscope::formats {

// A recording or another tool's profile, whichever its content shows.
profile::Profile read_profile_file(const std::string& path, const ReadOptions& options = {});

} // namespace clrscope::formats
