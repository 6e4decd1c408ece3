#pragma once

#include "profile/profile.h"

namespace clrscope::formats {

struct ReadOptions {
    // Chunks with no sample in this range are passed over.
    Nanos from = 0;
    Nanos to = UINT64_MAX;
    // Take what comes before a damaged chunk, and do not fail.
    bool salvage = false;
};

// A file that was cut short opens up to its last whole chunk, and is marked as not complete.
profile::Profile read_recording(const std::string& path, const ReadOptions& options = {});

} // namespace clrscope::formats
