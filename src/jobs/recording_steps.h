#pragma once

// What `run` and `record` do alike, before and after the recording.

#include "capture/process_recorder.h"
#include "jobs/recording.h"

namespace clrscope::jobs {

std::string output_path(const RecordingRequest& request, const std::vector<std::string>& arguments);
// The recorder keeps a descriptor for each assembly that it has seen.
void raise_descriptor_limit();
// Adds names from the symbol server, if one was given, and prints the summary.
void conclude(const RecordingRequest& request, const std::string& path,
              const capture::Tally& tally);

} // namespace clrscope::jobs
