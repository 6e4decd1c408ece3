#pragma once

// What `run`, `record` and `top` do alike, before and after the recording.

#include "capture/recorder.h"
#include "jobs/recording.h"

namespace clrscope::jobs {

std::string output_path(const RecordingRequest& request, const std::vector<std::string>& arguments);
// The name of no file yet, from the program and the time.
std::string fresh_path(const std::vector<std::string>& arguments, std::string_view ending);
// Returns once the process is being recorded, or fails.
void attach(capture::Recorder& recorder, const os::Process& target,
            const profile::Labels& labels = {});
void fail_on_problem(capture::Recorder& recorder);
// Adds names from the symbol server, if one was given, and prints the summary.
void conclude(const RecordingRequest& request, const std::string& path, const capture::Tally& tally,
              bool summarises = true);

} // namespace clrscope::jobs
