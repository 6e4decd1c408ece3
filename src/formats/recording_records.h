#pragma once

// The contents of a recording's chunks. They check every id against what is there already, and
// return false for a chunk that does not make sense.

#include "formats/recording_layout.h"

namespace clrscope::formats::recording {

bool read_tables(Bytes chunk, profile::Profile& profile);
bool read_samples(Bytes chunk, profile::Profile& profile);
bool read_timeline(Bytes chunk, profile::Profile& profile);

} // namespace clrscope::formats::recording
