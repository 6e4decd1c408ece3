#pragma once

#include "formats/archive.h"
#include "formats/read_options.h"
#include "profile/profile.h"

namespace clrscope::formats {

// A recording or another tool's profile, whichever its content shows.
profile::Profile read_profile_file(const std::string& path, const ReadOptions& options = {});

// A trace that was cut short gives all its whole events, and is marked as not complete.
profile::Profile read_nettrace(Input& input, const ReadOptions& options);
// The same for ETW, with the files that belong to it, or with all that are in an archive.
profile::Profile read_etl(Input& input, const ReadOptions& options);
profile::Profile read_etl_archive(Archive& archive, const ReadOptions& options);

} // namespace clrscope::formats
